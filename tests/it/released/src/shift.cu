#include "put.h"

__global__ void shift(int *a) {
  __shared__ int tile[128];
  tile[threadIdx.x] = threadIdx.x;   // fill the tile
  a[threadIdx.x] = tile[threadIdx.x] +
                   tile[threadIdx.x + STEP];
}

__global__ void flag(int *a) { put(a); }

__global__ void diverge(int *a) {
  if (threadIdx.x < 32)
    __syncthreads();
}
