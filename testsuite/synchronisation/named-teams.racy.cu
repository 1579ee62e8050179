//xfail:race
//--arch=sm_80 --blockDim=128 --gridDim=2
// Both teams use barrier 1, so warps 0 and 2 can fill its count of 64 while warp 1 has not yet written what warp 0 reads.
__global__ void mirror(const float *in, float *out) {
  __shared__ float rows[2][64];
  unsigned team = threadIdx.x / 64, rank = threadIdx.x % 64, id = blockIdx.x * 128 + threadIdx.x;
  rows[team][rank] = in[id]; //~ race
  asm volatile("bar.sync %0, 64;" ::"r"(1) : "memory"); //~ barrier-divergence
  out[id] = rows[team][63 - rank]; //~ race
}
