//pass
//--blockDim=1 --gridDim=4
// Each sum has its lock.
__global__ void add(int *locks, int *sums) {
  unsigned which = blockIdx.x % 2;
  while (atomicCAS(&locks[which], 0, 1) != 0) {}
  __threadfence();
  sums[which] += 1;
  __threadfence();
  atomicExch(&locks[which], 0);
}
