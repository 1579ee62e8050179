//xfail:race
//--blockDim=1 --gridDim=2
// The cache may hold the value from before the release.
__global__ void hand_over(int *ready, int *box, int *seen) {
  __requires(*ready == 0);
  if (blockIdx.x == 0) {
    *box = 7;
    __threadfence();
    atomicExch(ready, 1);
  } else {
    while (atomicAdd(ready, 0) == 0) {}
    __threadfence();
    *seen = __ldg(box); //~ race
  }
}
