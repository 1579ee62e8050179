//pass
//--blockDim=64 --gridDim=1

__device__ unsigned address(const void *p) { return (unsigned)__cvta_generic_to_shared(p); }

// A shared address keeps its object round a loop.
__global__ void fill() {
  __shared__ int rows[4][64];
  unsigned at = address(&rows[0][threadIdx.x]);
  for (int i = 0; i < 4; i++, at += 256)
    asm volatile("st.shared.u32 [%0], %1;" ::"r"(at), "r"(threadIdx.x));
}
