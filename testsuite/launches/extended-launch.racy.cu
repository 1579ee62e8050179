//xfail:race

// The launch has 64 threads.
__global__ void fold(int *a) {
  a[threadIdx.x % 32] = threadIdx.x; //~ race
}
void run(int *a) {
  cudaLaunchConfig_t config = {};
  config.gridDim = dim3(1);
  config.blockDim = dim3(64);
  cudaLaunchKernelEx(&config, fold, a);
}
