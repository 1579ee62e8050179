//pass

// Each launch has 32 threads.
__global__ void fold(int *a) {
  a[threadIdx.x % 32] = threadIdx.x;
}
void report();
void run(int *a) {
  try {
    dim3 block(32);
    report();
    fold<<<1, block>>>(a);
  } catch (...) {
  }
}
