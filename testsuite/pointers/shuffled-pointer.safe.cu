//pass
//--blockDim=64 --gridDim=1
// Lane 0 hands its warp a row of its own.
__global__ void k(int *a) {
  int *own = a + threadIdx.x;
  int *row = (int *)__shfl_sync(0xffffffff, (unsigned long long)own, 0);
  row[threadIdx.x % 32] = threadIdx.x;
}
