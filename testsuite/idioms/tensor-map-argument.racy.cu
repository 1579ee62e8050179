//xfail:race
//--blockDim=64 --gridDim=1 --arch=sm_90
// The descriptor is only prefetched; the mirrored read has no barrier after the store.
#include <cuda.h>

__global__ void mirror(const __grid_constant__ CUtensorMap map, float *data) {
  __shared__ float cell[64];
  if (threadIdx.x == 0) asm volatile("prefetch.tensormap [%0];" ::"l"(&map) : "memory");
  cell[threadIdx.x] = data[threadIdx.x]; //~ race
  data[threadIdx.x] = cell[63 - threadIdx.x]; //~ race
}
