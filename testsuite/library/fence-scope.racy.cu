//xfail:race
//--blockDim=1 --gridDim=2
// The fence holds only its own block.
__global__ void hand_over(int *ready, int *box, int *seen) {
  __requires(*ready == 0);
  if (blockIdx.x == 0) {
    *box = 7; //~ race
    __threadfence_block();
    atomicExch(ready, 1);
  } else {
    while (atomicAdd(ready, 0) == 0) {}
    __threadfence();
    *seen = *box; //~ race
  }
}
