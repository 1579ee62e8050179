//xfail:race
//--blockDim=1 --gridDim=40
// The last block reads the others' results with no fence on either side.
__device__ unsigned tickets = 0;
__global__ void gather(int *parts, int *sum) {
  parts[blockIdx.x] = blockIdx.x; //~ race
  if (atomicInc(&tickets, gridDim.x - 1) == gridDim.x - 1) {
    int all = 0;
    for (unsigned b = 0; b < gridDim.x; b++) all += parts[b]; //~ race
    *sum = all; //~ race
  }
}
