//xfail:race
//--blockDim=1 --gridDim=4
// Two locks guard one sum.
__global__ void add(int *locks, int *sums) {
  unsigned which = blockIdx.x % 2;
  while (atomicCAS(&locks[which], 0, 1) != 0) {}
  __threadfence();
  sums[0] += 1; //~ race
  __threadfence();
  atomicExch(&locks[which], 0);
}
