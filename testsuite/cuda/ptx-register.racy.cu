//xfail:NOT_ALL_VERIFIED
//--blockDim=64 --gridDim=1

// A register may carry a thread's own value from one piece of assembly to the next.
__global__ void branch() {
  int r;
  asm volatile(".reg .pred kept; setp.eq.u32 kept, %0, 0;" ::"r"(threadIdx.x));
  asm volatile("selp.u32 %0, %1, 0, kept;" : "=r"(r) : "r"(1));
  if (r) __syncthreads(); //~ barrier-divergence
}
