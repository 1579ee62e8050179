//xfail:race
//--blockDim=64 --gridDim=1

// An atomic on a bfloat16 races with a plain access to it, but not to its neighbour.
#include <cuda_bf16.h>

__global__ void total(__nv_bfloat16 *a, float *out) {
  atomicAdd(&a[0], __float2bfloat16(0.5f)); //~ race
  out[threadIdx.x] = __bfloat162float(a[0]); //~ race
}
