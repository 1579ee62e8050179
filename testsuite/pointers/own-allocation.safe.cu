//pass
//--blockDim=64 --gridDim=2
// Each thread has allocations of its own, and what it stores there gives its cell.
__global__ void k(int *a) {
  int *index = (int *)malloc(2 * sizeof(int));
  int *other = new int[2];
  if (!index) return;
  index[0] = blockIdx.x * 64 + threadIdx.x;
  other[0] = 0;
  a[index[0]] = threadIdx.x + blockIdx.x;
  delete[] other;
  free(index);
}
