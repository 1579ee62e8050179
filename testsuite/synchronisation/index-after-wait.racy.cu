//xfail:race
//--arch=sm_90 --blockDim=64 --gridDim=1
// A thread must not take its own store for what it reads after a wait.
__device__ unsigned address(const void *p) { return (unsigned)__cvta_generic_to_shared(p); }
__device__ void init(unsigned long long *bar, unsigned count) {
  asm volatile("mbarrier.init.shared.b64 [%0], %1;" ::"r"(address(bar)), "r"(count) : "memory");
}
__device__ void arrive(unsigned long long *bar) {
  asm volatile("mbarrier.arrive.shared.b64 _, [%0];" ::"r"(address(bar)) : "memory");
}
__device__ void wait(unsigned long long *bar, unsigned parity) {
  unsigned done;
  do {
    asm volatile("{ .reg .pred p; mbarrier.try_wait.parity.shared.b64 p, [%1], %2; selp.u32 %0, 1, 0, p; }"
                 : "=r"(done) : "r"(address(bar)), "r"(parity) : "memory");
  } while (!done);
}

__global__ void scatter(int *out) {
  __shared__ int place[64];
  __shared__ unsigned long long ready;
  unsigned t = threadIdx.x;
  if (t == 0) init(&ready, 64);
  __syncthreads();
  place[t] = t;
  arrive(&ready);
  wait(&ready, 0);
  if (t == 0) place[1] = 0;
  arrive(&ready);
  wait(&ready, 1);
  out[place[t]] = t; //~ race
}
