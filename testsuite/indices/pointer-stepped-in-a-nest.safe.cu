//pass
//--blockDim=8 --gridDim=1

// The inner loop moves the pointer by a row in each of its turns.
__global__ void unfold(float *columns, int rows, int taps) {
  __requires(rows >= 1 && taps >= 1);
  int i = threadIdx.x;
  float *at = columns + i / 4 * rows * taps * 4 + i % 4;
  for (int y = 0; y < rows; y++)
    for (int x = 0; x < taps; x++) {
      *at = 1;
      at += 4;
    }
}
