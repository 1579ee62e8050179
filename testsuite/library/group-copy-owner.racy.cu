//xfail:race
//--blockDim=64 --gridDim=1
// Any thread may have copied a cell, and a thread waits only for its own copies.
#include <cuda/pipeline>
#include <cooperative_groups.h>
namespace cg = cooperative_groups;

__global__ void stage(const int *in, int *out) {
  __shared__ int staged[64];
  auto block = cg::this_thread_block();
  auto pipe = cuda::make_pipeline();
  pipe.producer_acquire();
  cuda::memcpy_async(block, staged, in, sizeof staged, pipe); //~ race
  pipe.producer_commit();
  pipe.consumer_wait();
  out[threadIdx.x] = staged[threadIdx.x]; //~ race
}
