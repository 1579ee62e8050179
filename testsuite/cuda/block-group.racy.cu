//xfail:race
//--blockDim=64 --gridDim=1

// A block synchronises all of its threads, and a tile only its own.
#include <cooperative_groups.h>
namespace cg = cooperative_groups;

__global__ void reverse(int *out) {
  __shared__ int slots[64];
  cg::thread_block block = cg::this_thread_block();
  slots[block.thread_rank()] = 1; //~ race
  cg::sync(cg::tiled_partition<32>(block));
  out[block.thread_rank()] = slots[block.size() - 1 - block.thread_rank()]; //~ race
}
