//pass
//--blockDim=64 --gridDim=1

// All threads but one branch past the store.
__global__ void first(int *out) {
  asm volatile("{ .reg .pred p; setp.eq.u32 p, %1, 0; @!p bra ON; st.u32 [%0], %1; ON: }"
               ::"l"(out), "r"(threadIdx.x));
}
