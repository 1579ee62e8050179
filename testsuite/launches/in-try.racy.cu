//xfail:race

// The launch has 64 threads.
__global__ void fold(int *a) {
  a[threadIdx.x % 32] = threadIdx.x; //~ race
}
void report();
void run(int *a) {
  try {
    dim3 block(64);
    report();
    fold<<<1, block>>>(a);
  } catch (...) {
  }
}
