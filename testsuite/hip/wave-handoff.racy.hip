//xfail:race
//
// Nothing orders the store of lane 0 before the loads of the other lanes, so the compiler may swap them.
#include <hip/hip_runtime.h>

__global__ void hand_off(int* out, const int* starts) {
  __shared__ int start[8];
  unsigned wave = threadIdx.x / warpSize, lane = threadIdx.x % warpSize;
  if (lane == 0) start[wave] = starts[wave]; //~ race
  out[threadIdx.x] = start[wave] + lane; //~ race
}

void launch(int* out, const int* starts) { hand_off<<<1, 256>>>(out, starts); }
