//pass
//--blockDim=32 --gridDim=1
// Each lane stores its peers in a cell of its own.
__global__ void tally(int *out) {
  unsigned peers = __match_any_sync(0xffffffff, threadIdx.x / 2);
  unsigned cell = threadIdx.x;
  out[cell] = peers + threadIdx.x;
}
