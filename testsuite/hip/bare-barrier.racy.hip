//xfail:race
//
// s_barrier makes waves wait but orders no memory; the fences around it are missing.
#include <hip/hip_runtime.h>

__device__ void meet() {
  __builtin_amdgcn_s_barrier();
}

__global__ void reverse(int* items) {
  __shared__ int held[256];
  unsigned i = blockIdx.x * 256 + threadIdx.x;
  held[threadIdx.x] = items[i]; //~ race
  meet();
  items[i] = held[255 - threadIdx.x]; //~ race
}

void launch(int* items) { reverse<<<2, 256>>>(items); }
