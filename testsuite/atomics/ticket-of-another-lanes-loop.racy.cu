//xfail:race
//--blockDim=32 --gridDim=1
// Each lane takes another number of tickets, but all of them get the last of lane 0's.
__global__ void k(int *out, int *total, const int *in) {
  __shared__ int s[32];
  unsigned to = (unsigned)__cvta_generic_to_shared(&s[threadIdx.x]);
  asm volatile("cp.async.ca.shared.global [%0], [%1], 4;" :: "r"(to), "l"(in + threadIdx.x));
  asm volatile("cp.async.wait_all;");
  int lane = threadIdx.x, i = 0, t;
  do { t = atomicAdd(total, 1); i++; } while (i <= lane);
  out[__shfl_sync(~0u, t, 0)] = lane; //~ race
}
