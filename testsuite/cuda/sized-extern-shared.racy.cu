//xfail:race
//--blockDim=64 --gridDim=1
// nvcc accepts a size on an extern shared array; no barrier parts the store from the mirrored load.
__global__ void mirror(int* items) {
  extern __shared__ int held[64];
  held[threadIdx.x] = items[threadIdx.x]; //~ race
  items[threadIdx.x] = held[63 - threadIdx.x]; //~ race
}
