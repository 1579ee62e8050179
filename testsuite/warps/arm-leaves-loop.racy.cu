//xfail:race
//--blockDim=32 --gridDim=1 --warp-sync=32
// The arms of a divergent branch race even in lock step, also when one of them leaves the loop.
__global__ void k(int *g, int n) {
  for (int i = 0; i < n; i++) {
    if (threadIdx.x == 0) {
      g[0] = 1; //~ race
    } else if (threadIdx.x == 1) {
      g[0] = 2; //~ race
      return;
    }
  }
}
