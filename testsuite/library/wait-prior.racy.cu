//xfail:race
//--blockDim=64 --gridDim=1
// The wait leaves the second copy running, and that one is read.
#include <cooperative_groups/memcpy_async.h>
#include <cooperative_groups.h>
namespace cg = cooperative_groups;

__global__ void stage(const int *in, int *out) {
  __shared__ int first[64], second[64];
  auto block = cg::this_thread_block();
  cg::memcpy_async(block, first, in, sizeof first);
  cg::memcpy_async(block, second, in + 64, sizeof second); //~ race
  cg::wait_prior<1>(block);
  out[threadIdx.x] = second[63 - threadIdx.x]; //~ race
  cg::wait(block);
}
