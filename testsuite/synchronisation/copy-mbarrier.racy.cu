//xfail:race
//--arch=sm_80 --blockDim=64 --gridDim=2
// A plain mbarrier.arrive does not cover cp.async, so the phase can complete while a neighbour's copy is in flight.
__device__ unsigned address(const void *p) { return (unsigned)__cvta_generic_to_shared(p); }
__device__ void init(unsigned long long *bar, unsigned count) {
  asm volatile("mbarrier.init.shared.b64 [%0], %1;" ::"r"(address(bar)), "r"(count) : "memory");
}
__device__ void copy16(void *to, const void *from) {
  asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(address(to)), "l"(from) : "memory"); //~ race
}
__device__ void wait(unsigned long long *bar, unsigned parity) {
  unsigned done;
  do {
    asm volatile("{ .reg .pred p; mbarrier.test_wait.parity.shared.b64 p, [%1], %2; selp.u32 %0, 1, 0, p; }"
                 : "=r"(done) : "r"(address(bar)), "r"(parity) : "memory");
  } while (!done);
}

__global__ void gather(const float4 *in, float *out, int tiles) {
  __shared__ float4 tile[64];
  __shared__ unsigned long long landed;
  unsigned t = threadIdx.x;
  if (t == 0) init(&landed, 64);
  __syncthreads();
  float sum = 0;
  for (int i = 0; i < tiles; i++) {
    copy16(&tile[t], in + (size_t)i * 64 + t);
    asm volatile("mbarrier.arrive.shared.b64 _, [%0];" ::"r"(address(&landed)) : "memory");
    wait(&landed, i % 2);
    sum += tile[63 - t].x; //~ race
    __syncthreads();
  }
  out[blockIdx.x * 64 + t] = sum;
}
