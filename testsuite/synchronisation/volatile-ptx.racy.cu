//xfail:race
//--blockDim=1 --gridDim=2
// A weak load is not morally strong with the store.
__global__ void poll(int *flag, int *out) {
  if (blockIdx.x == 0) asm volatile("st.volatile.global.u32 [%0], 1;" ::"l"(flag) : "memory"); //~ race
  else asm volatile("ld.global.u32 %0, [%1];" : "=r"(*out) : "l"(flag) : "memory"); //~ race
}
