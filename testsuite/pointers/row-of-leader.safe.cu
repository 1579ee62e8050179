//pass
//--blockDim=64 --gridDim=1
// The first lane of each warp leaves its warp a row of its own.
__global__ void k(int *a) {
  __shared__ int *rows[2];
  if (threadIdx.x % 32 == 0) rows[threadIdx.x / 32] = a + threadIdx.x;
  __syncthreads();
  rows[threadIdx.x / 32][threadIdx.x % 32] = threadIdx.x;
}
