//xfail:race
//--blockDim=64 --gridDim=1
// Other threads may arrive at the barrier object before thread 0 has initialised it.
#include <cuda/barrier>
__global__ void mirror(int *out) {
  __shared__ cuda::barrier<cuda::thread_scope_block> ready;
  __shared__ int s[64];
  if (threadIdx.x == 0) init(&ready, blockDim.x); //~ race
  s[threadIdx.x] = threadIdx.x;
  ready.arrive_and_wait(); //~ barrier-divergence, race
  out[threadIdx.x] = s[63 - threadIdx.x];
}
