//xfail:race
//--blockDim=64 --gridDim=1

// The loop runs on into the next thread's cells.
__global__ void fill(int *out) {
  asm volatile("{ .reg .pred p; .reg .u32 i; .reg .u64 at; mov.u32 i, 0;" //~ race
               "NEXT: mad.wide.u32 at, i, 4, %0; st.global.u32 [at], i;"
               "add.u32 i, i, 1; setp.lt.u32 p, i, 5; @p bra NEXT; }" ::"l"(out + 4 * threadIdx.x));
}
