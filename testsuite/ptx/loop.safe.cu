//pass
//--blockDim=64 --gridDim=1

// Each thread fills its own four cells.
__global__ void fill(int *out) {
  asm volatile("{ .reg .pred p; .reg .u32 i; .reg .u64 at; mov.u32 i, 0;"
               "NEXT: mad.wide.u32 at, i, 4, %0; st.global.u32 [at], i;"
               "add.u32 i, i, 1; setp.lt.u32 p, i, 4; @p bra NEXT; }" ::"l"(out + 4 * threadIdx.x));
}
