//xfail:race
//--blockDim=64 --gridDim=1

// One past the end of a row is the start of the next.
__global__ void rows() {
  __shared__ int tile[8][8];
  tile[threadIdx.x / 8][threadIdx.x % 8] = 1; //~ race
  if (threadIdx.x % 8 == 7) tile[threadIdx.x / 8][8] = 2; //~ race
}
