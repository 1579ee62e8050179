//xfail:race
//--blockDim=1 --gridDim=2
// The load is relaxed.
__global__ void hand_over(int *ready, int *box, int *seen) {
  __requires(*ready == 0);
  if (blockIdx.x == 0) {
    *box = 7; //~ race
    __nv_atomic_store_n(ready, 1, __NV_ATOMIC_RELEASE, __NV_THREAD_SCOPE_DEVICE);
  } else {
    while (__nv_atomic_load_n(ready, __NV_ATOMIC_RELAXED, __NV_THREAD_SCOPE_DEVICE) == 0) {}
    *seen = *box; //~ race
  }
}
