//xfail:race
//--blockDim=64 --gridDim=1

// A thread waits only for its own copies.
#include <cuda_pipeline.h>

__global__ void stage(int *out, const int *in) {
  __shared__ int slots[64];
  __pipeline_memcpy_async(&slots[threadIdx.x], &in[threadIdx.x], sizeof(int)); //~ race
  __pipeline_commit();
  __pipeline_wait_prior(0);
  out[threadIdx.x] = slots[63 - threadIdx.x]; //~ race
}
