//xfail:race
//
// With 64 lanes in a wave, lanes 0 and 32 both take themselves for the leader and write one cell.
#include <hip/hip_runtime.h>

__global__ void first_of_wave(int* firsts, const int* keys) {
  unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  unsigned lane = threadIdx.x % 32;
  if (lane == 0) firsts[i / warpSize] = keys[i]; //~ race
}

void launch(int* firsts, const int* keys) { first_of_wave<<<4, 128>>>(firsts, keys); }
