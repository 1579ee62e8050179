//pass
//

// C's quotients and remainders add up to the dividend whatever the signs of the sizes.
__global__ void copy(float *out, int planes, int rows, int cols) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= planes * rows * cols) return;
  out[i / rows / cols * rows * cols + i / cols % rows * cols + i % cols] = 0;
}

void launch(float *out, int planes, int rows, int cols) {
  copy<<<4, 64>>>(out, planes, rows, cols);
}
