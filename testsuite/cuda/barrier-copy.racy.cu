//xfail:race
//--blockDim=64 --gridDim=1

// A copy that is tied to a cuda::barrier ends there, and nowhere else.
#include <cuda/barrier>
#include <cooperative_groups.h>
namespace cg = cooperative_groups;

__global__ void stage(int *out, const int *in) {
  __shared__ int slots[64];
  __shared__ cuda::barrier<cuda::thread_scope_block> ready;
  cg::thread_block block = cg::this_thread_block();
  if (block.thread_rank() == 0) init(&ready, block.size());
  block.sync();
  cuda::memcpy_async(block, slots, in, sizeof slots, ready); //~ race
  block.sync();
  out[threadIdx.x] = slots[63 - threadIdx.x]; //~ race
  ready.arrive_and_wait();
}
