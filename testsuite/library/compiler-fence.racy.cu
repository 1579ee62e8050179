//xfail:race
//--blockDim=1 --gridDim=2
// The fence before the store only acquires.
__global__ void hand_over(int *ready, int *box, int *seen) {
  __requires(*ready == 0);
  if (blockIdx.x == 0) {
    *box = 7; //~ race
    __atomic_thread_fence(__ATOMIC_ACQUIRE);
    __atomic_store_n(ready, 1, __ATOMIC_RELAXED);
  } else {
    while (__atomic_load_n(ready, __ATOMIC_ACQUIRE) == 0) {}
    *seen = *box; //~ race
  }
}
