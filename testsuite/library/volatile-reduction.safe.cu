//pass
//--blockDim=32 --gridDim=1
// A warp barrier follows each read and each write.
__global__ void sum(volatile int *cells) {
  while (cells[64] == 0) {}
  for (unsigned gap = 16; gap > 0; gap /= 2) {
    int other = cells[threadIdx.x + gap];
    __syncwarp();
    cells[threadIdx.x] += other;
    __syncwarp();
  }
}
