//xfail:race
//
// Thread 0 takes its block's ticket while the block's other threads still add to the bins that the last block reads.
#include <cstdint>
__device__ unsigned arrived = 0;
template <typename T, typename Index>
__global__ void count_digits(const T *keys, Index length, unsigned *bins, unsigned *copy) {
  for (Index i = Index(blockIdx.x) * blockDim.x + threadIdx.x; i < length; i += Index(blockDim.x) * gridDim.x)
    atomicAdd(bins + (keys[i] & 255), 1u); //~ race
  __threadfence();
  bool last = false;
  if (threadIdx.x == 0) {
    __threadfence();
    last = atomicInc(&arrived, gridDim.x - 1) == gridDim.x - 1;
    __threadfence();
  }
  if (__syncthreads_or(last))
    for (int b = threadIdx.x; b < 256; b += blockDim.x) copy[b] = bins[b]; //~ race
}
void count(const uint32_t *keys, int64_t length, unsigned *bins, unsigned *copy) {
  count_digits<<<40, 256>>>(keys, length, bins, copy);
}
