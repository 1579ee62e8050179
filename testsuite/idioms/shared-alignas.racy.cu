//xfail:race
//--blockDim=64 --gridDim=1
// nvcc accepts alignas after __shared__; the mirrored read has no barrier after the store.
__global__ void mirror(float *data) {
  __shared__ alignas(128) float cell[64];
  cell[threadIdx.x] = data[threadIdx.x]; //~ race
  data[threadIdx.x] = cell[63 - threadIdx.x]; //~ race
}
