//xfail:race
//
// Two blocks add to one global bin with atomics that hold only within a block.
#include <cstdint>
struct InBlock {};
struct InGrid {};
template <typename T> __device__ void bump(T *p, T v, InBlock) { atomicAdd_block(p, v); } //~ race
template <typename T> __device__ void bump(T *p, T v, InGrid) { atomicAdd(p, v); }
template <uint32_t WORKERS, typename F> __device__ void each(uint32_t n, F f) {
  for (uint32_t i = threadIdx.x; i < n; i += WORKERS) f(i);
}
template <uint32_t WORKERS>
__global__ void spectrum(const float4 *particles, const uint32_t *first, float *bins, int count, float top) {
  extern __shared__ float near[];
  each<WORKERS>(count, [&](uint32_t b) { near[b] = 0; });
  __syncthreads();
  const uint32_t begin = first[blockIdx.x];
  each<WORKERS>(first[blockIdx.x + 1] - begin, [&](uint32_t i) {
    float4 p = particles[begin + i];
    int b = int(sqrtf(p.x * p.x + p.y * p.y + p.z * p.z) / top * count);
    bump(near + min(max(b, 0), count - 1), p.w, InBlock{});
  });
  __syncthreads();
  each<WORKERS>(count, [&](uint32_t b) { bump(bins + b, near[b], InBlock{}); });
}
void measure(const float4 *particles, const uint32_t *first, float *bins, int cells, int count, float top) {
  if (count > 0 && count <= 4096) spectrum<256><<<cells, 256, count * sizeof(float)>>>(particles, first, bins, count, top);
}
