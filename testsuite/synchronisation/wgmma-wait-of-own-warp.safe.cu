//pass
//--arch=sm_90a --blockDim=128 --gridDim=1
// Every warp has waited before the operands are stored again.
__device__ unsigned address(const void *p) { return (unsigned)__cvta_generic_to_shared(p); }
// No swizzle: blocks of 8 rows by 16 bytes, 128 bytes apart along K and 256 along M or N.
__device__ unsigned long long describe(const void *p) {
  return (address(p) & 0x3ffff) >> 4 | (128ull >> 4) << 16 | (256ull >> 4) << 32;
}

__global__ void multiply(const uint4 *a, const uint4 *b, float4 *out, int steps) {
  __shared__ __align__(128) uint4 left[128], right[16];
  unsigned t = threadIdx.x;
  float4 d = {0, 0, 0, 0};
  for (int i = 0; i < steps; i++) {
    left[t] = a[(size_t)i * 128 + t];
    if (t < 16) right[t] = b[(size_t)i * 16 + t];
    asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
    __syncthreads();
    asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
    asm volatile("wgmma.mma_async.sync.aligned.m64n8k16.f32.f16.f16 {%0, %1, %2, %3}, %4, %5, 1, 1, 1, 0, 0;"
                 : "+f"(d.x), "+f"(d.y), "+f"(d.z), "+f"(d.w) : "l"(describe(left)), "l"(describe(right)) : "memory");
    asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory");
    asm volatile("wgmma.wait_group.sync.aligned 0;" ::: "memory");
    __syncthreads();
  }
  asm volatile("wgmma.wait_group.sync.aligned 0;" : "+f"(d.x), "+f"(d.y), "+f"(d.z), "+f"(d.w) :: "memory");
  out[blockIdx.x * 128 + t] = d;
}
