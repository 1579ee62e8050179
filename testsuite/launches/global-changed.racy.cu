//xfail:NOT_ALL_VERIFIED

// Another function changes the size.
__global__ void fold(int *a) {
  a[threadIdx.x % 32] = threadIdx.x; //~ race
}
static int threads = 32;
void grow() { threads = 64; }
void run(int *a) { fold<<<1, threads>>>(a); }
