//pass
//--blockDim=32 --gridDim=3
// One thread holds the lock while its whole block works.
__global__ void add(const float *in, int *lock, float *sums) {
  if (threadIdx.x == 0) {
    while (atomicCAS(lock, 0, 1) != 0) {}
    __threadfence();
  }
  __syncthreads();
  sums[threadIdx.x] += in[blockIdx.x * 32 + threadIdx.x];
  __syncthreads();
  if (threadIdx.x == 0) {
    __threadfence();
    atomicExch(lock, 0);
  }
}
