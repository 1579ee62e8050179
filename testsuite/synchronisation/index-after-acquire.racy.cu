//xfail:race
//--blockDim=1 --gridDim=2
// After the acquire the cell no longer has its first value.
__global__ void hand_over(int *flag, int *place, int *out) {
  __requires(*flag == 0);
  __requires(*place == 1);
  if (blockIdx.x == 0) {
    *place = 0;
    __threadfence();
    atomicExch(flag, 1);
    out[0] = 1; //~ race
  } else {
    while (atomicAdd(flag, 0) == 0) {}
    __threadfence();
    out[*place] = 2; //~ race
  }
}
