//xfail:race
//--blockDim=64 --gridDim=1

// Inline PTX reads ids and writes memory.
__global__ void by_lane(int *out) {
  unsigned index;
  asm("mov.u32 %0, %%laneid;" : "=r"(index));
  asm volatile("st.global.cs.u32 [%0 + 4], %1;" ::"l"(out + index), "r"(threadIdx.x)); //~ race
}
