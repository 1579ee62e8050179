//xfail:barrier-divergence
//--blockDim=64 --gridDim=1
// Half of a tile waits at the block barrier while the rest shuffles.
#include <cooperative_groups.h>
namespace cg = cooperative_groups;

__global__ void first(int *out) {
  auto tile = cg::tiled_partition<8>(cg::this_thread_block());
  int v = threadIdx.x;
  if (threadIdx.x < 4) v = tile.shfl(v, 0); //~ barrier-divergence
  __syncthreads(); //~ barrier-divergence
  out[threadIdx.x] = v;
}
