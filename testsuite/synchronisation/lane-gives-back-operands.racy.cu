//xfail:race
//--arch=sm_90a --blockDim=160 --gridDim=1
// The wait leaves the newest group running.
__device__ unsigned sa(const void *p) { return (unsigned)__cvta_generic_to_shared(p); }
typedef unsigned long long u64;
__device__ void init(u64 *b, unsigned n) {
  asm volatile("mbarrier.init.shared.b64 [%0], %1;" ::"r"(sa(b)), "r"(n) : "memory");
}
__device__ void arrive(u64 *b) {
  asm volatile("mbarrier.arrive.shared.b64 _, [%0];" ::"r"(sa(b)) : "memory");
}
__device__ void wait(u64 *b, unsigned p) {
  asm volatile(
      "{ .reg .pred p; L: mbarrier.try_wait.parity.shared.b64 p, [%0], %1; @!p bra L; }" ::"r"(sa(b)),
      "r"(p) : "memory");
}
__device__ void expect(u64 *b, unsigned n) {
  asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(sa(b)), "r"(n) : "memory");
}
__device__ void load(void *d, const void *s, unsigned n, u64 *b) {
  asm volatile( //~ race
      "cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1], %2, [%3];" ::"r"(sa(d)),
      "l"(s), "r"(n), "r"(sa(b)) : "memory");
}
__device__ void pfence() { asm volatile("fence.proxy.async;" ::: "memory"); }
__device__ u64 desc(const void *p) {
  return (sa(p) & 0x3ffff) >> 4 | (128ull >> 4) << 16 | (256ull >> 4) << 32;
}
__device__ void mma(float4 &d, const void *a, const void *b) {
  asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
  asm volatile("wgmma.mma_async.sync.aligned.m64n8k16.f32.f16.f16 {%0, %1, %2, %3}, %4, %5, 1, 1, 1, 0, 0;" //~ race
               : "+f"(d.x), "+f"(d.y), "+f"(d.z), "+f"(d.w) : "l"(desc(a)), "l"(desc(b)) : "memory");
}
#define MCOMMIT asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory")
#define MWAIT(n) asm volatile("wgmma.wait_group.sync.aligned %0;" ::"n"(n) : "memory")
__global__ void k(const uint4 *in, float4 *out, int n) {
  __shared__ __align__(128) uint4 a[2][128], b[2][16];
  __shared__ u64 f[2], e[2];
  int t = threadIdx.x;
  float4 d = {};
  if (t < 2) {
    init(f + t, 1);
    init(e + t, 4);
    pfence();
  }
  __syncthreads();
  if (t == 128)
    for (int i = 0; i < n; i++) {
      int c = i & 1;
      wait(e + c, (i / 2 & 1) ^ 1);
      expect(f + c, 2304);
      load(a[c], in, 2048, f + c);
      load(b[c], in, 256, f + c);
    }
  else if (t < 128) {
    for (int i = 0; i < n; i++) {
      int c = i & 1;
      wait(f + c, i / 2 & 1);
      mma(d, a[c], b[c]);
      MCOMMIT;
      MWAIT(1);
      if (t % 32 == 0) arrive(e + c);
    }
    MWAIT(0);
    out[t] = d;
  }
}
