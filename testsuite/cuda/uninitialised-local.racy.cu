//xfail:race
//--blockDim=64 --gridDim=1

// A variable that a loop declares starts afresh on each turn.
__global__ void stale(int *out) {
  for (int turn = 0; turn < 2; turn++) {
    int index;
    if (turn == 0) index = threadIdx.x;
    if (turn == 1) out[index] = threadIdx.x; //~ race
  }
}
