//xfail:race
//--blockDim=64 --gridDim=1
// The consumers read a stage before they wait.
#include <cuda/pipeline>
#include <cooperative_groups.h>
namespace cg = cooperative_groups;

__global__ void relay(const int *in, int *out, int n) {
  __shared__ int slots[2][32];
  __shared__ cuda::pipeline_shared_state<cuda::thread_scope_block, 2> state;
  auto pipe = cuda::make_pipeline(cg::this_thread_block(), &state, 32);
  if (threadIdx.x < 32) {
    for (int i = 0; i < n; i++) {
      pipe.producer_acquire();
      slots[i % 2][threadIdx.x] = in[i]; //~ race
      pipe.producer_commit();
    }
  } else {
    for (int i = 0; i < n; i++) {
      out[threadIdx.x] += slots[i % 2][63 - threadIdx.x]; //~ race
      pipe.consumer_wait();
      pipe.consumer_release();
    }
  }
}
