//xfail:NOT_ALL_VERIFIED
//--arch=sm_90a --blockDim=128 --gridDim=1

// Sixteen lines of 64 bytes along N end with the piece that is stored.
__global__ void multiply() {
  __shared__ __align__(1024) uint4 pieces[128];
  unsigned long long b = (__cvta_generic_to_shared(pieces) & 0x3ffff) >> 4 | (512ull >> 4) << 32 | 2ull << 62;
  asm volatile("{ .reg .f32 d<16>; wgmma.mma_async.sync.aligned.m64n32k16.f32.f16.f16" //~ race
               " {d0, d1, d2, d3, d4, d5, d6, d7, d8, d9, d10, d11, d12, d13, d14, d15},"
               " {%1, %1, %1, %1}, %0, 0, 1, 1, 1; }" ::"l"(b), "r"(0));
  asm volatile("wgmma.commit_group.sync.aligned;");
  if (threadIdx.x == 0) pieces[63] = make_uint4(0, 0, 0, 0); //~ race
  asm volatile("wgmma.wait_group.sync.aligned 0;");
}
