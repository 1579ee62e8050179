//pass
//--blockDim=64 --gridDim=1

__device__ unsigned address(const void *p) { return (unsigned)__cvta_generic_to_shared(p); }

// The two warps pick different buffers.
__global__ void fill() {
  __shared__ int even[32], odd[32];
  unsigned buffers[2] = {address(even), address(odd)};
  unsigned at = buffers[threadIdx.x / 32] + threadIdx.x % 32 * 4;
  asm volatile("st.shared.u32 [%0], %1;" ::"r"(at), "r"(threadIdx.x));
}
