//xfail:race
//--blockDim=64 --gridDim=1

// Drawing a number writes the generator's state.
#include <curand_kernel.h>

__global__ void draw(float *out, curandState *states) {
  out[threadIdx.x] = curand_uniform(&states[threadIdx.x / 2]); //~ race
}
