//xfail:race
//--blockDim=64 --gridDim=1

// The lanes see the second value, which another lane stored.
__global__ void place(int *out) {
  __shared__ int step[2];
  int warp = threadIdx.x / 32, lane = threadIdx.x % 32;
  if (lane == 0) step[warp] = 1;
  __syncwarp();
  if (lane == 5) step[warp] = 0;
  __syncwarp();
  out[warp * 32 + lane * step[warp]] = 1; //~ race
}
