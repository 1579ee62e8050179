//xfail:NOT_ALL_VERIFIED
//--arch=sm_80 --blockDim=32 --gridDim=2
// A lock that each thread has for itself keeps nobody out.
__global__ void k(int *x, int i) {
  int lock[8] = {};
  while (atomicCAS(&lock[i & 7], 0, 1) != 0) {
  }
  __threadfence();
  *x += 1; //~ race
  __threadfence();
  atomicExch(&lock[i & 7], 0);
  atomicAdd(x + 1, 1);
}
