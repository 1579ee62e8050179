//pass
//--arch=sm_80 --blockDim=32 --gridDim=1 --allow-early-exit
// The lanes that skip the barrier return.
__global__ void k() {
  if (threadIdx.x < 16) __syncthreads();
}
