//pass
//--blockDim=64 --gridDim=1

// Only the thread for which the predicate holds stores.
__global__ void first(int *out) {
  asm volatile("{ .reg .pred p; setp.lt.u32 p, %1, 1; @p st.global.u32 [%0], %1; }"
               ::"l"(out), "r"(threadIdx.x));
}
