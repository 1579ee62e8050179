//pass
//--blockDim=32 --gridDim=2
// Every group must pass a grid barrier as often.
#include <cooperative_groups.h>
namespace cg = cooperative_groups;
__global__ void k(unsigned n) {
  for (unsigned i = 0; i < n; i++) cg::this_grid().sync();
}
