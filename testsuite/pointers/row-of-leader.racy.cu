//xfail:race
//--blockDim=64 --gridDim=1
// The first lanes leave their warps rows that overlap.
__global__ void k(int *a) {
  __shared__ int *rows[2];
  if (threadIdx.x % 32 == 0) rows[threadIdx.x / 32] = a + threadIdx.x / 2;
  __syncthreads();
  rows[threadIdx.x / 32][threadIdx.x % 32] = threadIdx.x; //~ race
}
