//xfail:race
//--blockDim=64 --gridDim=1

// The predicate holds for two threads.
__global__ void first(int *out) {
  asm volatile("{ .reg .pred p; setp.le.u32 p, %1, 1; @p st.global.u32 [%0], %1; }" //~ race
               ::"l"(out), "r"(threadIdx.x));
}
