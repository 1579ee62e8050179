//xfail:barrier-divergence
//--arch=sm_90 --blockDim=1 --gridDim=1
// The second invalidation finds no barrier.
__global__ void k() {
  __shared__ unsigned long long bar;
  unsigned at = (unsigned)__cvta_generic_to_shared(&bar);
  asm volatile("mbarrier.init.shared.b64 [%0], 1;" ::"r"(at) : "memory");
  asm volatile("mbarrier.inval.shared.b64 [%0];" ::"r"(at) : "memory");
  asm volatile("mbarrier.inval.shared.b64 [%0];" ::"r"(at) : "memory"); //~ barrier-divergence
}
