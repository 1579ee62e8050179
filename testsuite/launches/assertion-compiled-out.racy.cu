//xfail:race
//-DNDEBUG --gridDim=1
// An assertion says how the kernel is launched only if it is compiled.
__global__ void fold(int *a) {
  assert(blockDim.x == 32);
  a[threadIdx.x % 32] = threadIdx.x; //~ race
}
