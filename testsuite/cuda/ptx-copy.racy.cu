//xfail:race
//--blockDim=64 --gridDim=1

// A thread waits only for its own `cp.async`.
__global__ void stage(int *out, const int *in) {
  __shared__ int slots[64];
  unsigned address;
  asm("{ .reg .u64 wide; cvta.to.shared.u64 wide, %1; cvt.u32.u64 %0, wide; }"
      : "=r"(address) : "l"(&slots[threadIdx.x]));
  asm volatile("cp.async.ca.shared.global [%0], [%1], 4;" ::"r"(address), "l"(&in[threadIdx.x])); //~ race
  asm volatile("cp.async.wait_all;");
  out[threadIdx.x] = slots[63 - threadIdx.x]; //~ race
}
