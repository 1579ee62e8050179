//xfail:race
//--blockDim=32 --gridDim=1
// Counting the lane's own vote too, and storing for lanes that did not vote, gives two lanes one rank.
__global__ void compact(const int *in, int *out) {
  int x = in[threadIdx.x];
  unsigned votes = __ballot_sync(0xffffffff, x > 0);
  out[__popc(votes & ((2u << threadIdx.x) - 1))] = x; //~ race
}
