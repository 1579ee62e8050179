//xfail:NOT_ALL_VERIFIED

// The handler sees the size that was set when the exception was thrown.
__global__ void fold(int *a) {
  a[threadIdx.x % 32] = threadIdx.x; //~ race
}
void report();
static void attempt(int &n) {
  n = 64;
  report();
  n = 32;
}
void run(int *a) {
  int n = 32;
  try {
    attempt(n);
  } catch (...) {
    fold<<<1, n>>>(a);
  }
}
