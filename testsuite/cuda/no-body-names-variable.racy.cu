//xfail:NOT_ALL_VERIFIED
//--blockDim=64 --gridDim=1

// It may write any variable that its file can name.
__device__ int cells[64];
__device__ void clear();
__global__ void fill() {
  cells[threadIdx.x] = 1;
  clear(); //~ unsupported
}
