__global__ void clear(int *data, int width) {
  data[(long)blockIdx.x * width + threadIdx.x] = 0;
}
