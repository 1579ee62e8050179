//xfail:race
//--blockDim=32 --gridDim=1
// The last lane of each eight keeps its own value, which its neighbour gets too.
__global__ void shift(int *out) {
  int next = __shfl_down_sync(0xffffffff, threadIdx.x, 1, 8);
  if (threadIdx.x % 32 != 31) out[next] = 1; //~ race
}
