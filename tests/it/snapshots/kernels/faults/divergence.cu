//--blockDim=64 --gridDim=1
__global__ void halve(int *data) {
  if (threadIdx.x < 32) {
    data[threadIdx.x] /= 2;
    __syncthreads();
  }
}
