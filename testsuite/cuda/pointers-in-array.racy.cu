//xfail:race
//--blockDim=64 --gridDim=1

// A pointer that is kept in memory keeps its target and its offset.
__global__ void through_table(int *a, int *b, unsigned which) {
  int *rows[2] = {a + 1, b};
  a[threadIdx.x] = 1; //~ race
  rows[which % 2][threadIdx.x] = 2; //~ race
}
