//xfail:race
//--arch=sm_90a --blockDim=32 --gridDim=2

__device__ unsigned address(const void *p) { return (unsigned)__cvta_generic_to_shared(p); }

// Only the block that issues the copy waits before it reads.
__device__ void wait(unsigned bar) {
  asm volatile("{ .reg .pred p; AGAIN: mbarrier.try_wait.parity.shared.b64 p, [%0], 0; @!p bra AGAIN; }" //~ barrier-divergence
               ::"r"(bar));
}

__global__ void __cluster_dims__(2, 1, 1) share(const int *in, int *out) {
  __shared__ __align__(16) int tile[32];
  __shared__ unsigned long long landed;
  unsigned bar = address(&landed);
  if (threadIdx.x == 0)
    asm volatile("mbarrier.init.shared.b64 [%0], 1; fence.mbarrier_init.release.cluster;" ::"r"(bar));
  asm volatile("barrier.cluster.arrive.relaxed; barrier.cluster.wait;");
  if (threadIdx.x == 0) {
    asm volatile("mbarrier.arrive.expect_tx.shared.b64 _, [%0], 128;" ::"r"(bar));
    if (blockIdx.x == 0)
      asm volatile("cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes.multicast::cluster" //~ barrier-divergence, race
                   " [%0], [%1], 128, [%2], 3;" ::"r"(address(tile)), "l"(in), "r"(bar));
  }
  if (blockIdx.x == 0) wait(bar);
  out[blockIdx.x * 32 + threadIdx.x] = tile[threadIdx.x]; //~ race
  if (blockIdx.x != 0) wait(bar);
  asm volatile("barrier.cluster.arrive; barrier.cluster.wait;");
}
