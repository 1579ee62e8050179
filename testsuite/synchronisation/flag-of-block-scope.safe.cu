//pass
//--blockDim=1 --gridDim=2
// Both atomics hold both blocks.
__global__ void hand_over(int *flag, int *box, int *seen) {
  __requires(*flag == 0);
  if (blockIdx.x == 0) {
    *box = 7;
    __threadfence();
    atomicExch(flag, 1);
  } else {
    while (atomicAdd(flag, 0) == 0) {}
    __threadfence();
    *seen = *box;
  }
}
