//pass
//--blockDim=64 --gridDim=1

__device__ unsigned address(const void *p) { return (unsigned)__cvta_generic_to_shared(p); }

// The two warps choose different buffers.
__global__ void fill() {
  __shared__ int left[32], right[32];
  unsigned a = address(left), b = address(right);
  unsigned at = (threadIdx.x < 32 ? a : b) + threadIdx.x % 32 * 4;
  asm volatile("st.shared.u32 [%0], %1;" ::"r"(at), "r"(threadIdx.x));
}
