//pass

// Each launch has 32 threads.
__global__ void fold(int *a) {
  a[threadIdx.x % 32] = threadIdx.x;
}
void report();
static void attempt(int &n) {
  n = 32;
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
