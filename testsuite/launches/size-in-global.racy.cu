//xfail:race

// The launch has 64 threads.
__global__ void fold(int *a) {
  a[threadIdx.x % 32] = threadIdx.x; //~ race
}
static dim3 block(64);
void report();
void run(int *a) {
  report();
  fold<<<1, block>>>(a);
}
