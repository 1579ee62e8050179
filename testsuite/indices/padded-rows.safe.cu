//pass
//--blockDim=64 --gridDim=4

// A stride may be a sum.
__global__ void pad(float *out, int height, int width, int border) {
  __requires(height > 0 && width > 0 && border >= 0);
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  int x = i % width, y = i % (height * width) / width, plane = i / (height * width);
  out[(plane * (height + border) + y) * (width + border) + x] = 0;
}
