//pass
//--arch=sm_80 --blockDim=32 --gridDim=1
// The lower lanes shuffle among themselves first.
__global__ void k(int *out) {
  unsigned t = threadIdx.x, z = 0;
  if (t < 16) z = __shfl_xor_sync(0xffff, 0u, 1);
  unsigned v = __shfl_xor_sync(~0u, t, 16);
  if (t >= 16) out[v] = t + z;
}
