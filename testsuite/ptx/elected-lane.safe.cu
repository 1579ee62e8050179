//pass
//--arch=sm_90a --blockDim=64 --gridDim=1

// One lane of each warp is elected.
__global__ void lead(int *out) {
  unsigned is_leader;
  asm volatile("{ .reg .pred p; elect.sync _|p, 0xffffffff; selp.u32 %0, 1, 0, p; }" : "=r"(is_leader));
  if (is_leader) out[threadIdx.x / 32] = threadIdx.x;
}
