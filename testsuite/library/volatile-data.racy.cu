//xfail:race
//--blockDim=1 --gridDim=2
// Ordinary data needs an acquiring fence.
__global__ void hand_over(int *ready, int *box, int *seen) {
  __requires(*ready == 0);
  if (blockIdx.x == 0) {
    *box = 7; //~ race
    __threadfence();
    atomicExch(ready, 1);
  } else {
    while (atomicAdd(ready, 0) == 0) {}
    *seen = *box; //~ race
  }
}
