//xfail:race
//--blockDim=64 --gridDim=1
// With in[0] > *best, lane 0 of one warp updates `best` while lane 0 of the other reads it with a plain load.
__global__ void largest(const int *in, int *best) {
  int x = in[threadIdx.x];
  for (int gap = 1; gap < 32; gap *= 2) x = max(x, __shfl_xor_sync(0xffffffff, x, gap));
  if (threadIdx.x % 32 == 0 && *best < x) atomicMax(best, x); //~ race
}
