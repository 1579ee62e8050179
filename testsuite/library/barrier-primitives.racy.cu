//xfail:race
//--blockDim=64 --gridDim=1
// An arrival alone does not cover the copy.
#include <cuda_pipeline.h>

__global__ void mirror(const int *in, int *out) {
  __shared__ int staged[64];
  __shared__ __mbarrier_t full;
  if (threadIdx.x == 0) __mbarrier_init(&full, 64);
  __syncthreads();
  __pipeline_memcpy_async(&staged[threadIdx.x], &in[threadIdx.x], 4); //~ race
  __mbarrier_token_t token = __mbarrier_arrive(&full);
  while (!__mbarrier_test_wait(&full, token)) {}
  out[threadIdx.x] = staged[63 - threadIdx.x]; //~ race
}
