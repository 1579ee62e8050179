//xfail:race
//--blockDim=64 --gridDim=1
// The rows that lane 0 of each warp hands out overlap.
__global__ void k(int *a) {
  int *own = a + threadIdx.x / 2;
  int *row = (int *)__shfl_sync(0xffffffff, (unsigned long long)own, 0);
  row[threadIdx.x % 32] = threadIdx.x; //~ race
}
