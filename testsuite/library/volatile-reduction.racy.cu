//xfail:race
//--blockDim=32 --gridDim=1
// Volatile data does not put the lanes in lock step, even beside a flag that is polled.
__global__ void sum(volatile int *cells) {
  while (cells[64] == 0) {}
  for (unsigned gap = 16; gap > 0; gap /= 2) {
    int other = cells[threadIdx.x + gap]; //~ race
    cells[threadIdx.x] += other; //~ race
  }
}
