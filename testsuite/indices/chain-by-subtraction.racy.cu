//xfail:race
//--blockDim=64 --gridDim=4

// The coordinates of an element lead to a place of its own if the strides are nested.
__global__ void scatter(float *out, int cols, int rows, int row_stride, int plane_stride) {
  __requires(cols > 0 && rows > 0 && cols <= row_stride && plane_stride <= 1 << 20);
  __requires((long)(rows - 1) * row_stride <= plane_stride);
  unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  unsigned plane = i / (rows * cols), row = (i - plane * rows * cols) / cols;
  unsigned col = i - plane * rows * cols - row * cols;
  out[plane * plane_stride + row * row_stride + col] = 0; //~ race
}
