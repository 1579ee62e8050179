//xfail:NOT_ALL_VERIFIED
//--arch=sm_90a --blockDim=64 --gridDim=2
// The consumers start one tile earlier, and wait for ever.
__device__ unsigned sa(const void *p) { return (unsigned)__cvta_generic_to_shared(p); }
typedef unsigned long long u64;
__device__ void init(u64 *b, unsigned n) {
  asm volatile("mbarrier.init.shared.b64 [%0], %1;" ::"r"(sa(b)), "r"(n) : "memory");
}
__device__ void arrive(u64 *b) {
  asm volatile("mbarrier.arrive.shared.b64 _, [%0];" ::"r"(sa(b)) : "memory");
}
__device__ void wait(u64 *b, unsigned p) {
  asm volatile( //~ barrier-divergence
      "{ .reg .pred p; L: mbarrier.try_wait.parity.shared.b64 p, [%0], %1; @!p bra L; }" ::"r"(sa(b)),
      "r"(p) : "memory");
}
__device__ void expect(u64 *b, unsigned n) {
  asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(sa(b)), "r"(n) : "memory");
}
__device__ void load(void *d, const void *s, unsigned n, u64 *b) {
  asm volatile(
      "cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1], %2, [%3];" ::"r"(sa(d)),
      "l"(s), "r"(n), "r"(sa(b)) : "memory");
}
__device__ void pfence() { asm volatile("fence.proxy.async;" ::: "memory"); }
__global__ void k(const float *in, float *out, int n, int m) {
  __shared__ __align__(128) float x[2][32];
  __shared__ u64 f[2], e[2];
  int t = threadIdx.x, l = t % 32;
  if (t < 2) {
    init(f + t, 1);
    init(e + t, 32);
    pfence();
  }
  __syncthreads();
  unsigned it = 0;
  if (t == 0)
    for (int o = blockIdx.x; o < m; o += gridDim.x)
      for (int i = 0; i < n; i++, it++) {
        wait(e + it % 2, (it / 2 & 1) ^ 1);
        expect(f + it % 2, 128);
        load(x[it % 2], in + i * 32, 128, f + it % 2);
      }
  else if (t >= 32)
    for (int o = blockIdx.x - 2; o < m; o += gridDim.x) {
      float a = 0;
      for (int i = 0; i < n; i++, it++) {
        wait(f + it % 2, it / 2 & 1);
        a += x[it % 2][l];
        arrive(e + it % 2);
      }
      out[o * 32 + l] = a;
    }
}
