//xfail:race
//--blockDim=64 --gridDim=1

// A reduction gives every lane the sum, and orders no memory.
#include <cooperative_groups/reduce.h>
#include <cooperative_groups.h>
namespace cg = cooperative_groups;

__global__ void sums(float *out, const float *in) {
  auto warp = cg::tiled_partition<32>(cg::this_thread_block());
  float sum = cg::reduce(warp, in[threadIdx.x], cg::plus<float>());
  if (warp.thread_rank() < 2) out[warp.meta_group_rank()] = sum; //~ race
}
