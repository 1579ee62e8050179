//xfail:race
//--blockDim=64 --gridDim=1

// A tile of 16 orders nothing with the other half of its warp.
#include <cooperative_groups.h>
namespace cg = cooperative_groups;

__global__ void swap(int *out) {
  __shared__ int slots[64];
  auto tile = cg::tiled_partition<16>(cg::this_thread_block());
  unsigned me = tile.meta_group_rank() * tile.size() + tile.thread_rank();
  slots[me] = me; //~ race
  tile.sync();
  out[me] = slots[me ^ 16]; //~ race
}
