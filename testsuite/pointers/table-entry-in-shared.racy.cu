//xfail:race
//--blockDim=64 --gridDim=1
// A pointer from a table goes through shared memory, and two threads write each cell.
__global__ void k(int **rows, int n) {
  __shared__ int *row;
  if (threadIdx.x == 0) row = rows[n];
  __syncthreads();
  row[threadIdx.x / 2] = threadIdx.x; //~ race
}
