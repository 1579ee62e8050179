//xfail:race
//--blockDim=32 --gridDim=1
// The first word is the same in two lanes.
#include <cooperative_groups.h>

__global__ void swap(int *out) {
  auto warp = cooperative_groups::tiled_partition<32>(cooperative_groups::this_thread_block());
  uint2 pair = warp.shfl_xor(make_uint2(threadIdx.x / 2, threadIdx.x), 1);
  out[pair.x] = threadIdx.x; //~ race
}
