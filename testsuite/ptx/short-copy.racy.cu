//xfail:race
//--arch=sm_80 --blockDim=64 --gridDim=1

__device__ unsigned address(const void *p) { return (unsigned)__cvta_generic_to_shared(p); }

// A copy of a short source still fills all its target.
__global__ void pad(int4 *data) {
  __shared__ int4 cells[64];
  asm volatile("cp.async.cg.shared.global [%0], [%1], 16, 4;" //~ race
               ::"r"(address(&cells[threadIdx.x])), "l"(&data[threadIdx.x]));
  cells[threadIdx.x].w = 1; //~ race
  asm volatile("cp.async.wait_all;");
}
