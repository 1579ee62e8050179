//xfail:NOT_ALL_VERIFIED
//--blockDim=32 --gridDim=1 --warp-sync=32
// Lanes that take different cases are not in step before the end of the switch.
__global__ void k(int *g) {
  int x = 0;
  switch (threadIdx.x) {
    case 0: g[0] = 1; //~ race
    case 1: x = g[0]; break; //~ race
    default: break;
  }
  g[2 + threadIdx.x] = x;
}
