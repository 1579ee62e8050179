//pass
//--blockDim=32 --gridDim=1
// Both words of the pair come from the neighbour.
#include <cooperative_groups.h>

__global__ void swap(int *out) {
  auto warp = cooperative_groups::tiled_partition<32>(cooperative_groups::this_thread_block());
  uint2 pair = warp.shfl_xor(make_uint2(threadIdx.x / 2, threadIdx.x), 1);
  out[pair.y] = threadIdx.x;
}
