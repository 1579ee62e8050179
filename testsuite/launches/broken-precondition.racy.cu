//xfail:assertion
//--requires n%2==0
// A launch that breaks a precondition is reported, and not left out.
__global__ void fill(int *a, int n) { a[threadIdx.x] = n; }

void run(int *a) {
  fill<<<1, 32>>>(a, 4);
  fill<<<1, 32>>>(a, 5); //~ assertion
}
