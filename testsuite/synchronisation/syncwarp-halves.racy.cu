//xfail:race
//--blockDim=64 --gridDim=1
// The mask holds one half of the warp, and the element read belongs to the other.
__global__ void halves(int *out) {
  __shared__ int s[64];
  s[threadIdx.x] = threadIdx.x; //~ race
  __syncwarp(threadIdx.x % 32 < 16 ? 0x0000ffff : 0xffff0000);
  out[threadIdx.x] = s[threadIdx.x ^ 16]; //~ race
}
