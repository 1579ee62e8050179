//xfail:race
//--blockDim=64 --gridDim=4

// Moving the channels to the end is one to one, as long as the index stays inside the tensor.
__global__ void channels_last(float *out, int n, int channels, int height, int width) {
  __requires(channels > 0 && height > 0 && width > 0 && n == channels * height * width);
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  int x = i % width, y = i / width % height, channel = i / (width * height);
  if (i <= n) out[(y * width + x) * channels + channel] = 0; //~ race
}
