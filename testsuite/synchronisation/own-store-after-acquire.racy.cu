//xfail:race
//--blockDim=1 --gridDim=2
// After the acquire the cell no longer holds the thread's own store.
__global__ void relay(int *there, int *back, int *place, int *out) {
  __requires(*there == 0 && *back == 0);
  if (blockIdx.x == 0) {
    *place = 1;
    __threadfence();
    atomicExch(there, 1);
    while (atomicAdd(back, 0) == 0) {}
    __threadfence();
    out[*place] = 1; //~ race
  } else {
    while (atomicAdd(there, 0) == 0) {}
    __threadfence();
    *place = 0;
    __threadfence();
    atomicExch(back, 1);
    out[0] = 1; //~ race
  }
}
