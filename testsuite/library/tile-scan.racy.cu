//xfail:race
//--blockDim=32 --gridDim=1
// Every other lane adds nothing, so two lanes get one sum.
#include <cooperative_groups/scan.h>
#include <cooperative_groups.h>
namespace cg = cooperative_groups;

__global__ void place(int *out) {
  auto warp = cg::tiled_partition<32>(cg::this_thread_block());
  int sum = cg::exclusive_scan(warp, int(threadIdx.x % 2));
  out[sum] = threadIdx.x; //~ race
}
