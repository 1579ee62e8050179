//pass
//--blockDim=64 --gridDim=1

__device__ unsigned address(const void *p) { return (unsigned)__cvta_generic_to_shared(p); }

// A swizzle permutes the pieces of each row.
__global__ void spread() {
  __shared__ uint4 tile[64];
  unsigned at = address(tile) + 16 * threadIdx.x;
  at ^= (at >> 7 & 7) << 4;
  asm volatile("st.shared.u32 [%0], %1;" ::"r"(at), "r"(threadIdx.x));
}
