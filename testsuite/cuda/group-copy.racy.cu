//xfail:race
//--blockDim=64 --gridDim=1

// A block's copy outlasts a barrier, and ends at the wait.
#include <cooperative_groups/memcpy_async.h>
#include <cooperative_groups.h>
namespace cg = cooperative_groups;

__global__ void stage(int *out, const int *in) {
  __shared__ int slots[64];
  cg::thread_block block = cg::this_thread_block();
  cg::memcpy_async(block, slots, in, sizeof slots); //~ race
  cg::sync(block);
  out[threadIdx.x] = slots[63 - threadIdx.x]; //~ race
}
