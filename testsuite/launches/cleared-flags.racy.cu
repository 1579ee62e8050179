//xfail:NOT_ALL_VERIFIED
//
// The host clears only a quarter of the flags.
__global__ void chain(int *done, int *sums) {
  int before = 0;
  if (blockIdx.x > 0) {
    while (atomicAdd(&done[blockIdx.x - 1], 0) == 0) {}
    __threadfence();
    before = sums[blockIdx.x - 1]; //~ race
  }
  sums[blockIdx.x] = before + 1; //~ race
  __threadfence();
  atomicExch(&done[blockIdx.x], 1);
}

void run(int *done, int *sums, int blocks) {
  cudaMemset(done, 0, blocks);
  chain<<<blocks, 1>>>(done, sums);
}
