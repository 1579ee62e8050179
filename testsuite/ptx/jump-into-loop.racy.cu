//xfail:unsupported
//--blockDim=64 --gridDim=1

// The loop has two entries.
__global__ void count(unsigned n) {
  asm volatile("{ .reg .pred p; setp.eq.u32 p, %0, 0; @p bra MIDDLE;" //~ unsupported
               "HEAD: nanosleep.u32 1; MIDDLE: @!p bra HEAD; }" ::"r"(n));
}
