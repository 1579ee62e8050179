//xfail:race
//--blockDim=64 --gridDim=2
// The plain read of the maximum races with other threads' compare-and-swap.
__global__ void largest(const unsigned *in, unsigned *best) {
  unsigned mine = in[blockIdx.x * blockDim.x + threadIdx.x];
  unsigned seen = *best; //~ race
  while (mine > seen) {
    unsigned before = atomicCAS(best, seen, mine); //~ race
    if (before == seen) break;
    seen = before;
  }
}
