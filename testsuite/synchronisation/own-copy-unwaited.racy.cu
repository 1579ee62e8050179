//xfail:race
//--blockDim=64 --gridDim=1
// The copy is outside program order until it is waited for, and this wait leaves its group pending.
#include <cuda_pipeline.h>

__global__ void fetch(const int *in, int *out) {
  __shared__ int staged[64];
  __pipeline_memcpy_async(&staged[threadIdx.x], &in[threadIdx.x], 4); //~ race
  __pipeline_commit();
  __pipeline_wait_prior(1);
  out[threadIdx.x] = staged[threadIdx.x]; //~ race
}
