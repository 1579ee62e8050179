//xfail:race
//--blockDim=32 --gridDim=2
// The read of one turn meets another group's write of the next.
#include <cooperative_groups.h>
namespace cg = cooperative_groups;
__global__ void k(int *g, int *out, int n) {
  unsigned id = blockIdx.x * 32 + threadIdx.x;
  for (int i = 0; i < n; i++) {
    g[id] = i; //~ race
    cg::this_grid().sync();
    out[id] = g[id ^ 32]; //~ race
    __syncthreads();
  }
}
