//xfail:race
//--blockDim=32 --gridDim=2
// A grid barrier does not end a copy, so another group may not touch its source yet.
#include <cooperative_groups.h>
#include <cooperative_groups/memcpy_async.h>
namespace cg = cooperative_groups;

__global__ void k(int *g) {
  __shared__ int s[32];
  cg::thread_block b = cg::this_thread_block();
  cg::memcpy_async(b, s, g + 32 * blockIdx.x, 32 * sizeof(int)); //~ race
  cg::this_grid().sync();
  g[32 * (1 - blockIdx.x) + threadIdx.x] = 1; //~ race
  cg::wait(b);
}
