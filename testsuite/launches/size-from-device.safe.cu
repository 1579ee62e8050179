//pass

// Each launch has 32 threads.
__global__ void fold(int *a) {
  a[threadIdx.x % 32] = threadIdx.x;
}
void run(int *a) {
  cudaDeviceProp device;
  cudaGetDeviceProperties(&device, 0);
  fold<<<1, device.warpSize>>>(a);
}
