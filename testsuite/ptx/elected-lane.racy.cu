//xfail:race
//--arch=sm_90a --blockDim=64 --gridDim=1

// Each of the two warps elects a lane.
__global__ void lead(int *out) {
  unsigned is_leader;
  asm volatile("{ .reg .pred p; elect.sync _|p, 0xffffffff; selp.u32 %0, 1, 0, p; }" : "=r"(is_leader));
  if (is_leader) out[0] = threadIdx.x; //~ race
}
