//pass
//
// The host clears a flag for each block, so a block waits for the one before it.
__global__ void chain(int *done, int *sums) {
  int before = 0;
  if (blockIdx.x > 0) {
    while (atomicAdd(&done[blockIdx.x - 1], 0) == 0) {}
    __threadfence();
    before = sums[blockIdx.x - 1];
  }
  sums[blockIdx.x] = before + 1;
  __threadfence();
  atomicExch(&done[blockIdx.x], 1);
}

void run(int *done, int *sums, int blocks) {
  cudaMemset(done, 0, blocks * sizeof(int));
  chain<<<blocks, 1>>>(done, sums);
}
