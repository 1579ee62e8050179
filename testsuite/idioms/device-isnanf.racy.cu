//xfail:race
//--blockDim=64 --gridDim=2
// The index ignores the block, so the same thread of both blocks writes one cell.
#include <math.h>

__global__ void scrub(const float *in, float *out) {
  unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  out[threadIdx.x] = __isnanf(in[i]) ? 0.0f : in[i]; //~ race
}
