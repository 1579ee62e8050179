//--blockDim=64 --gridDim=1
__global__ void fill(int *data) {
  __assert(threadIdx.x < 32);
  data[threadIdx.x] = 0;
}
