//xfail:race
//--arch=sm_90 --blockDim=2 --gridDim=1
// After the copy the cell no longer holds the thread's own store.
__device__ unsigned address(const void *p) { return (unsigned)__cvta_generic_to_shared(p); }
__device__ void copy4(void *to, const void *from) {
  asm volatile("cp.async.ca.shared.global [%0], [%1], 4;" ::"r"(address(to)), "l"(from));
}
__global__ void scatter(const int *in, int *out) {
  __shared__ int place[2];
  unsigned t = threadIdx.x;
  place[t] = t;
  copy4(&place[t], in + t);
  asm volatile("cp.async.wait_all;");
  out[place[t]] = t; //~ race
}
