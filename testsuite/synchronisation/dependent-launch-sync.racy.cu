//xfail:race
//--blockDim=64 --gridDim=1 --arch=sm_90
// Waiting for the previous grid is no barrier between the threads of this block.
__global__ void mirror(const float *in, float *out) {
  __shared__ float cell[64];
  cudaGridDependencySynchronize();
  cell[threadIdx.x] = in[threadIdx.x]; //~ race
  cudaGridDependencySynchronize();
  out[threadIdx.x] = cell[63 - threadIdx.x]; //~ race
  cudaTriggerProgrammaticLaunchCompletion();
}
