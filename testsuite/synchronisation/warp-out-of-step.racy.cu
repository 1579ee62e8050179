//xfail:NOT_ALL_VERIFIED
//--arch=sm_80 --blockDim=32 --gridDim=1
// The upper lanes' only warp barrier meets the lower lanes' first.
__global__ void k(int *out) {
  __shared__ int s[32];
  unsigned t = threadIdx.x;
  if (t < 16) __syncwarp();
  s[t] = 1; //~ race
  __syncwarp();
  out[t] = s[t ^ 16]; //~ race
}
