//xfail:race
//--arch=sm_90a --blockDim=96 --gridDim=1
// The other lanes do not wait for the one that does.
__device__ unsigned sa(const void *p) { return (unsigned)__cvta_generic_to_shared(p); }
typedef unsigned long long u64;
__device__ void init(u64 *b, unsigned n) {
  asm volatile("mbarrier.init.shared.b64 [%0], %1;" ::"r"(sa(b)), "r"(n) : "memory");
}
__device__ void arrive(u64 *b) {
  asm volatile("mbarrier.arrive.shared.b64 _, [%0];" ::"r"(sa(b)) : "memory");
}
__device__ void wait(u64 *b, unsigned p) {
  asm volatile(
      "{ .reg .pred p; L: mbarrier.try_wait.parity.shared.b64 p, [%0], %1; @!p bra L; }" ::"r"(sa(b)),
      "r"(p) : "memory");
}
__global__ void k(int *out, int n) {
  __shared__ u64 b[2];
  __shared__ int s[64];
  int t = threadIdx.x, a = 0;
  if (t == 0) {
    init(b, 2);
    init(b + 1, 1);
  }
  __syncthreads();
  for (int i = 0; i < n; i++)
    if (t < 64) {
      if (t % 32 == 0) wait(b + 1, (i & 1) ^ 1);
      s[t] = i; //~ race
      __syncwarp();
      if (t % 32 == 0) arrive(b);
    } else {
      wait(b, i & 1);
      a += s[t - 64] + s[t - 32]; //~ race
      __syncwarp();
      if (t == 64) arrive(b + 1);
    }
  out[t] = a;
}
