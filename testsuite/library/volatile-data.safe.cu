//pass
//--blockDim=1 --gridDim=2
// Volatile data needs no acquiring fence.
__global__ void hand_over(int *ready, volatile int *box, int *seen) {
  __requires(*ready == 0);
  if (blockIdx.x == 0) {
    *box = 7;
    __threadfence();
    atomicExch(ready, 1);
  } else {
    while (atomicAdd(ready, 0) == 0) {}
    *seen = *box;
  }
}
