//--blockDim=64 --gridDim=1
__global__ void clear(int *data) {
  int *mine = threadIdx.x < 32 ? data : 0;
  mine[threadIdx.x] = 0;
}
