//xfail:race
//--blockDim=64 --gridDim=1

// A group keeps its members when it is passed as a thread_group.
#include <cooperative_groups.h>
namespace cg = cooperative_groups;

__device__ void meet(cg::thread_group group) { group.sync(); }

__global__ void swap(int *out) {
  __shared__ int slots[64];
  slots[threadIdx.x] = 1; //~ race
  meet(cg::tiled_partition(cg::this_thread_block(), 4));
  out[threadIdx.x] = slots[threadIdx.x ^ 4]; //~ race
}
