//xfail:race
//--blockDim=64 --gridDim=1

// Lane 0 hands its warp a place, which overlaps that of the next warp.
__global__ void place(int *out) {
  __shared__ int start[2];
  int warp = threadIdx.x / 32, lane = threadIdx.x % 32;
  if (lane == 0) start[warp] = warp * 31;
  __syncwarp();
  __syncwarp();
  out[start[warp] + lane] = 1; //~ race
}
