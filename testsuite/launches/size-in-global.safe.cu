//pass

// Each launch has 32 threads.
__global__ void fold(int *a) {
  a[threadIdx.x % 32] = threadIdx.x;
}
static dim3 block(32);
void report();
void run(int *a) {
  report();
  fold<<<1, block>>>(a);
}
