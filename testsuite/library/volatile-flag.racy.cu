//xfail:race
//--blockDim=1 --gridDim=2
// A volatile flag orders nothing without a releasing fence.
__global__ void hand_over(volatile int *ready, int *box, int *seen) {
  __requires(*ready == 0);
  if (blockIdx.x == 0) {
    *box = 7; //~ race
    *ready = 1;
  } else {
    while (*ready == 0) {}
    __threadfence();
    *seen = *box; //~ race
  }
}
