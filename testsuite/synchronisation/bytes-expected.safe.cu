//pass
//--arch=sm_90 --blockDim=1 --gridDim=1
// The phase expects the bytes of both copies.
__device__ unsigned address(const void *p) { return (unsigned)__cvta_generic_to_shared(p); }
__device__ void init(unsigned long long *bar, unsigned count) {
  asm volatile("mbarrier.init.shared.b64 [%0], %1;" ::"r"(address(bar)), "r"(count));
}
__device__ void wait(unsigned long long *bar, unsigned parity) {
  asm volatile("{ .reg .pred p; AGAIN: mbarrier.try_wait.parity.shared.b64 p, [%0], %1; @!p bra AGAIN; }"
               ::"r"(address(bar)), "r"(parity));
}
__global__ void fetch(const int *in, int *out) {
  __shared__ __align__(16) int tile[8];
  __shared__ unsigned long long full;
  init(&full, 1);
  asm volatile("fence.proxy.async;");
  asm volatile("mbarrier.arrive.expect_tx.shared.b64 _, [%0], 32;" ::"r"(address(&full)));
  for (int half = 0; half < 2; half++)
    asm volatile("cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1], 16, [%2];"
                 ::"r"(address(tile + 4 * half)), "l"(in + 4 * half), "r"(address(&full)));
  wait(&full, 0);
  *out = tile[7];
}
