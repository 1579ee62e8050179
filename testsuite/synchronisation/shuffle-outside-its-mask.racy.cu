//xfail:barrier-divergence
//--blockDim=32 --gridDim=1
// Lanes 16 to 31 call a shuffle whose mask does not name them, which CUDA leaves undefined.
__global__ void halves(float *v) {
  float x = v[threadIdx.x];
  x += __shfl_xor_sync(0xffff, x, 1); //~ barrier-divergence
  v[threadIdx.x] = x;
}
