//pass
//--arch=sm_80 --blockDim=32 --gridDim=1
// The lower lanes meet among themselves first.
__global__ void k(int *out) {
  __shared__ int s[32];
  unsigned t = threadIdx.x;
  if (t < 16) __syncwarp(0xffff);
  s[t] = 1;
  __syncwarp();
  out[t] = s[t ^ 16];
}
