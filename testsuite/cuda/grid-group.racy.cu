//xfail:race
//--blockDim=64 --gridDim=2

// Only the grid's barrier orders different blocks.
#include <cooperative_groups.h>
namespace cg = cooperative_groups;

__global__ void shift(int *a, int *b) {
  cg::grid_group grid = cg::this_grid();
  a[grid.thread_rank()] = 1; //~ race
  cg::this_thread_block().sync();
  b[grid.thread_rank()] = a[grid.thread_rank() + 1]; //~ race
}
