//xfail:race
//--arch=sm_90a --blockDim=32 --gridDim=2

__device__ unsigned address(const void *p) { return (unsigned)__cvta_generic_to_shared(p); }

// The second arrival releases nothing.
__global__ void __cluster_dims__(2, 1, 1) swap(int *out) {
  __shared__ int inbox[32];
  asm volatile("barrier.cluster.arrive; barrier.cluster.wait;");
  asm volatile("{ .reg .u32 peer, at; mov.u32 peer, %%cluster_ctarank; xor.b32 peer, peer, 1;" //~ race
               "mapa.shared::cluster.u32 at, %0, peer; st.shared::cluster.u32 [at], peer; }"
               ::"r"(address(&inbox[threadIdx.x])));
  asm volatile("barrier.cluster.arrive.relaxed; barrier.cluster.wait;");
  out[blockIdx.x * 32 + threadIdx.x] = inbox[threadIdx.x]; //~ invalid-access, race
}
