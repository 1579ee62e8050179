//xfail:NOT_ALL_VERIFIED

// A variable whose declaration does not compile still hides an outer one.
const int threads = 1;

__global__ void mark(int *a) { a[0] = threadIdx.x; } //~ race

void run(int *a) {
  int threads = not_declared();
  mark<<<1, threads>>>(a);
}
