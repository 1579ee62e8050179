//xfail:race
//--blockDim=64 --gridDim=1

// The branch lands on the store.
__global__ void first(int *out) {
  asm volatile("{ .reg .pred p; setp.eq.u32 p, %1, 0; @!p bra ON; ON: st.u32 [%0], %1; }" //~ race
               ::"l"(out), "r"(threadIdx.x));
}
