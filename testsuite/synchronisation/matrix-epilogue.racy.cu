//xfail:race
//--arch=sm_90 --blockDim=64 --gridDim=2
// Warp 1 stores its result in left[16..31], which warp 0 may still be loading; the .sync of mma spans one warp only.
__device__ unsigned address(const void *p) { return (unsigned)__cvta_generic_to_shared(p); }

__global__ void product(const uint4 *a, const uint4 *b, uint4 *out) {
  __shared__ uint4 left[64], right[16];
  unsigned t = threadIdx.x, warp = t / 32, x[4], y[2], d[2] = {0, 0};
  left[t] = a[blockIdx.x * 64 + t];
  if (t < 16) right[t] = b[t];
  __syncthreads();
  asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];" //~ race
               : "=r"(x[0]), "=r"(x[1]), "=r"(x[2]), "=r"(x[3]) : "r"(address(&left[t])) : "memory");
  asm volatile("ldmatrix.sync.aligned.m8n8.x2.shared.b16 {%0, %1}, [%2];"
               : "=r"(y[0]), "=r"(y[1]) : "r"(address(&right[t % 16])) : "memory");
  asm volatile("mma.sync.aligned.m16n8k16.row.col.f16.f16.f16.f16 {%0, %1}, {%2, %3, %4, %5}, {%6, %7}, {%0, %1};"
               : "+r"(d[0]), "+r"(d[1]) : "r"(x[0]), "r"(x[1]), "r"(x[2]), "r"(x[3]), "r"(y[0]), "r"(y[1]));
  // The operands' buffer is used again for the result. Only lanes 0 to 15 give addresses.
  asm volatile("stmatrix.sync.aligned.m8n8.x2.shared.b16 [%0], {%1, %2};" //~ race
               ::"r"(address(&left[warp * 16 + t % 16])), "r"(d[0]), "r"(d[1]) : "memory");
  __syncthreads();
  if (t < 32) out[blockIdx.x * 32 + t] = left[t];
}
