//pass
//--blockDim=64 --gridDim=1

// The sums lie behind the table.
__global__ void fill(float *buffer, int rows, int width) {
  __requires(width >= 1 && rows >= 1);
  int x = threadIdx.x;
  if (x >= width) return;
  for (int y = 0; y < rows; y++) buffer[y * width + x] = 1;
  buffer[rows * width + width - 1 - x] = 2;
}
