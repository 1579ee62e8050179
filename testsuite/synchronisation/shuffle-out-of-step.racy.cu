//xfail:NOT_ALL_VERIFIED
//--arch=sm_80 --blockDim=32 --gridDim=1
// The upper lanes' shuffle meets the lower lanes' first, so they all get 0.
__global__ void k(int *out) {
  unsigned t = threadIdx.x, z = 0;
  if (t < 16) z = __shfl_xor_sync(~0u, 0u, 16);
  unsigned v = __shfl_xor_sync(~0u, t, 16);
  if (t >= 16) out[v] = t + z; //~ race
}
