//xfail:race
//--blockDim=64 --gridDim=2
// The index that a thread keeps in its allocation ignores the block.
__global__ void k(int *a) {
  int *index = (int *)malloc(2 * sizeof(int));
  int *other = new int[2];
  if (!index) return;
  index[0] = threadIdx.x;
  other[0] = 0;
  a[index[0]] = threadIdx.x + blockIdx.x; //~ race
  delete[] other;
  free(index);
}
