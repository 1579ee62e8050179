//xfail:race

// The launch has 1,024 threads.
__global__ void fold(int *a) {
  a[threadIdx.x % 32] = threadIdx.x; //~ race
}
void run(int *a) {
  cudaDeviceProp device;
  cudaGetDeviceProperties(&device, 0);
  fold<<<1, device.maxThreadsPerBlock>>>(a);
}
