//xfail:barrier-divergence
//--blockDim=32 --gridDim=2
// Every group must pass a grid barrier as often.
#include <cooperative_groups.h>
namespace cg = cooperative_groups;
__global__ void k(unsigned n) { //~ barrier-divergence
  for (unsigned i = blockIdx.x; i < n; i++) cg::this_grid().sync(); //~ barrier-divergence
}
