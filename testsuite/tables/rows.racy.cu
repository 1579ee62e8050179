//xfail:race
//--blockDim=64 --gridDim=4
// Each row also writes the first element of the next.
__global__ void label(const int *start, int *row_of, int rows) {
  __requires(rows > 0 && __sorted(start, rows + 1));
  int row = blockIdx.x * blockDim.x + threadIdx.x;
  if (row >= rows) return;
  for (int j = start[row]; j <= start[row + 1]; j++) row_of[j] = row; //~ race
}
