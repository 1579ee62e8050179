//xfail:race
//--blockDim=64 --gridDim=2
// `__vibmax_s32` writes its flag, and the blocks share the flags.
#include <cuda_fp8.h>
__global__ void k(const float *in, float *out, bool *flags, half2 *pairs, float4 *sums) {
  unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  float4 wide = (float4)__nv_fp8x4_e4m3(make_float4(in[i], 0, 0, 0));
  out[i] = __isnanf(in[i]) ? std::numeric_limits<float>::max() : normf(4, in) + std::ldexp(wide.x, 2);
  out[i] += __vibmax_s32(i, 5, &flags[threadIdx.x]) + __hbgtu2(pairs[i], pairs[i]) + (float)pairs[i].x++; //~ race
  atomicAdd(sums, wide);
}
