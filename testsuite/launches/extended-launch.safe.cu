//pass

// Each launch has 32 threads.
__global__ void fold(int *a) {
  a[threadIdx.x % 32] = threadIdx.x;
}
void run(int *a) {
  cudaLaunchConfig_t config = {};
  config.gridDim = dim3(1);
  config.blockDim = dim3(32);
  cudaLaunchKernelEx(&config, fold, a);
}
