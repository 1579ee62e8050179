//xfail:race
//--blockDim=32 --gridDim=1
// Lanes with one key find the same first peer.
__global__ void tally(int *out) {
  unsigned peers = __match_any_sync(0xffffffff, threadIdx.x / 2);
  unsigned cell = __ffs(peers);
  out[cell] = peers + threadIdx.x; //~ race
}
