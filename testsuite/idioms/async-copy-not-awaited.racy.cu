//xfail:race
//
// Row 0 starts the copies of `bias` and reaches the barrier without waiting, so other rows read it while it lands.
#include <cstdint>
__device__ inline void copy16(void *to, const void *from) {
  uint32_t place = static_cast<uint32_t>(__cvta_generic_to_shared(to));
  asm volatile("cp.async.ca.shared.global [%0], [%1], 16;" ::"r"(place), "l"(from)); //~ race
}
__device__ inline void await_copies() { asm volatile("cp.async.wait_all;" ::: "memory"); }
__global__ void add_bias(const float4 *in, const float4 *bias_in, float4 *out, int64_t rows) {
  __shared__ float4 bias[32], slab[8][32];
  if (threadIdx.y == 0) copy16(&bias[threadIdx.x], bias_in + threadIdx.x);
  __syncthreads();
  for (int64_t row = blockIdx.x * 8 + threadIdx.y; row < rows; row += gridDim.x * 8) {
    copy16(&slab[threadIdx.y][threadIdx.x], in + row * 32 + threadIdx.x);
    await_copies();
    float4 v = slab[threadIdx.y][threadIdx.x], b = bias[threadIdx.x]; //~ race
    out[row * 32 + threadIdx.x] = make_float4(v.x + b.x, v.y + b.y, v.z + b.z, v.w + b.w);
  }
}
void launch(const float4 *in, const float4 *bias, float4 *out, int64_t rows) {
  add_bias<<<132, dim3(32, 8)>>>(in, bias, out, rows);
}
