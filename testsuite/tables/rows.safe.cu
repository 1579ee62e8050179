//pass
//--blockDim=64 --gridDim=4
// Rows whose starts do not decrease do not overlap.
__global__ void label(const int *start, int *row_of, int rows) {
  __requires(rows > 0 && __sorted(start, rows + 1));
  int row = blockIdx.x * blockDim.x + threadIdx.x;
  if (row >= rows) return;
  for (int j = start[row]; j < start[row + 1]; j++) row_of[j] = row;
}
