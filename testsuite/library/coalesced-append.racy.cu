//xfail:race
//--blockDim=64 --gridDim=1
// Each group of lanes that run together has a rank 0.
#include <cooperative_groups.h>
namespace cg = cooperative_groups;

__global__ void append(const int *in, int *count, int *out) {
  if (in[threadIdx.x] > 0) {
    cg::coalesced_group active = cg::coalesced_threads();
    int first = 0;
    if (active.thread_rank() == 0) first = atomicAdd(count, active.size());
    first = active.shfl(first, 0);
    active.sync();
    unsigned cell = active.thread_rank();
    out[cell] = first + threadIdx.x; //~ race
  }
}
