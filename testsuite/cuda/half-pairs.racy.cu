//xfail:race
//--blockDim=64 --gridDim=1

// A half2 covers two elements.
#include <cuda_fp16.h>

__global__ void twice(half *a) {
  half2 *pair = reinterpret_cast<half2 *>(a + 2 * threadIdx.x);
  *pair = __hadd2(*pair, *pair); //~ race
  a[2 * threadIdx.x + 2] += __float2half(1.0f); //~ race
}
