//xfail:race
//--arch=sm_90 --blockDim=32 --gridDim=1
// The arrival passes on the copies, and not the thread's own stores.
__device__ unsigned address(const void *p) { return (unsigned)__cvta_generic_to_shared(p); }
__device__ void init(unsigned long long *bar, unsigned count) {
  asm volatile("mbarrier.init.shared.b64 [%0], %1;" ::"r"(address(bar)), "r"(count));
}
__device__ void wait(unsigned long long *bar, unsigned parity) {
  asm volatile("{ .reg .pred p; AGAIN: mbarrier.try_wait.parity.shared.b64 p, [%0], %1; @!p bra AGAIN; }"
               ::"r"(address(bar)), "r"(parity));
}
__device__ void copy4(void *to, const void *from) {
  asm volatile("cp.async.ca.shared.global [%0], [%1], 4;" ::"r"(address(to)), "l"(from));
}
__global__ void gather(const int *in, int *out) {
  __shared__ int copied[32], stored[32];
  __shared__ unsigned long long landed;
  unsigned t = threadIdx.x;
  if (t == 0) init(&landed, 32);
  __syncthreads();
  stored[t] = t; //~ race
  copy4(&copied[t], in + t);
  asm volatile("cp.async.mbarrier.arrive.noinc.shared.b64 [%0];" ::"r"(address(&landed)));
  wait(&landed, 0);
  out[t] = stored[31 - t]; //~ race
}
