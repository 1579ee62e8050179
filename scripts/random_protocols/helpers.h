// Device code that the programs call. Each paragraph is copied into the files that name it.

using Barrier = cuda::barrier<cuda::thread_scope_block>;

__device__ unsigned address(const void *p) { return (unsigned)__cvta_generic_to_shared(p); }

__device__ unsigned remote(const void *p, unsigned rank) {
  unsigned mapped;
  asm("mapa.shared::cluster.u32 %0, %1, %2;" : "=r"(mapped) : "r"(address(p)), "r"(rank));
  return mapped;
}

template <class T> __device__ T *peer(T *p, unsigned rank) {
  return cooperative_groups::this_cluster().map_shared_rank(p, rank);
}

__device__ void wait_by_label(unsigned long long *barrier, unsigned parity) {
  asm volatile("{ .reg .pred p;\n"
               "AGAIN: mbarrier.try_wait.parity.shared::cta.b64 p, [%0], %1;\n"
               "@p bra READY;\n"
               "bra AGAIN;\n"
               "READY: }" ::"r"(address(barrier)), "r"(parity) : "memory");
}

__device__ void wait_by_loop(unsigned long long *barrier, unsigned parity) {
  unsigned done;
  do {
    asm volatile("{ .reg .pred p; mbarrier.test_wait.parity.shared.b64 p, [%1], %2;"
                 "selp.u32 %0, 1, 0, p; }"
                 : "=r"(done) : "r"(address(barrier)), "r"(parity) : "memory");
  } while (!done);
}

__device__ void wait_in_cluster(unsigned long long *barrier, unsigned parity) {
  asm volatile("{ .reg .pred p;\n"
               "AGAIN: mbarrier.try_wait.parity.acquire.cluster.shared::cta.b64 p, [%0], %1;\n"
               "@!p bra AGAIN; }" ::"r"(address(barrier)), "r"(parity) : "memory");
}

// No swizzle: blocks of 8 rows by 16 bytes, 128 bytes apart along K and 256 along M or N.
__device__ unsigned long long describe(const void *p) {
  return (address(p) & 0x3ffff) >> 4 | (128ull >> 4) << 16 | (256ull >> 4) << 32;
}

__device__ void multiply(float4 &d, const void *left, const void *right) {
  asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
  asm volatile("wgmma.mma_async.sync.aligned.m64n8k16.f32.f16.f16 {%0, %1, %2, %3}, %4, %5,"
               "1, 1, 1, 0, 0;"
               : "+f"(d.x), "+f"(d.y), "+f"(d.z), "+f"(d.w)
               : "l"(describe(left)), "l"(describe(right)) : "memory");
}
