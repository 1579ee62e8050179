//xfail:race
//--blockDim=32 --gridDim=2
// After a grid barrier a thread sees what another group wrote.
#include <cooperative_groups.h>
namespace cg = cooperative_groups;
__global__ void k(int *g, int *out) {
  unsigned id = blockIdx.x * 32 + threadIdx.x;
  g[id] = id;
  cg::this_grid().sync();
  if (blockIdx.x == 1) g[threadIdx.x] = 0;
  cg::this_grid().sync();
  out[g[id]] = id; //~ race
}
