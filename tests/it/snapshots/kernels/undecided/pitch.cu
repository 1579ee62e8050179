__global__ void rows(int *a, const int *pitch) {
  a[blockIdx.x * *pitch + threadIdx.x] = threadIdx.x;
}
