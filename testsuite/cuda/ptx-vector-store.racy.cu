//xfail:race
//--blockDim=64 --gridDim=2

// A vector store covers all its lanes, wherever it starts.
__global__ void fill(int *a) {
  unsigned id = blockIdx.x * blockDim.x + threadIdx.x;
  asm volatile("st.global.v2.u32 [%0], {%1, %1};" ::"l"(a + id), "r"(threadIdx.x)); //~ race
}
