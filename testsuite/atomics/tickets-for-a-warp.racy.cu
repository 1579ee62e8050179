//xfail:race
//--blockDim=64 --gridDim=2

// Lane 0 reserves a place for each vote but its own, and the voters take them by rank.
__global__ void keep(int *out, int *total, const int *in) {
  int lane = threadIdx.x % 32, first = 0;
  bool is_kept = in[blockIdx.x * 64 + threadIdx.x] > 0;
  unsigned votes = __ballot_sync(~0u, is_kept);
  if (lane == 0) first = atomicAdd(total, __popc(votes & ~1u));
  first = __shfl_sync(~0u, first, 0);
  if (is_kept) out[first + __popc(votes & ((1u << lane) - 1))] = 1; //~ race
}
