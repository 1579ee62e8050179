//xfail:race
//--arch=sm_80 --blockDim=64 --gridDim=2
// The stage is released before it is read, so another thread can acquire it and start copying tile i + 2 over it.
#include <cooperative_groups.h>
#include <cuda/pipeline>

__global__ void staged(const float *in, float *out, int tiles) {
  __shared__ float slots[2][64];
  __shared__ cuda::pipeline_shared_state<cuda::thread_scope_block, 2> state;
  auto block = cooperative_groups::this_thread_block();
  auto pipe = cuda::make_pipeline(block, &state);
  auto fetch = [&](int i) {
    pipe.producer_acquire();
    cuda::memcpy_async(block, slots[i % 2], in + (size_t)i * 64, sizeof slots[0], pipe); //~ race
    pipe.producer_commit();
  };
  if (tiles > 0) fetch(0);
  float sum = 0;
  for (int i = 0; i < tiles; i++) {
    if (i + 1 < tiles) fetch(i + 1);
    pipe.consumer_wait();
    pipe.consumer_release();
    sum += slots[i % 2][63 - threadIdx.x]; //~ race
  }
  out[blockIdx.x * 64 + threadIdx.x] = sum;
}
