//xfail:race
//--blockDim=32 --gridDim=64

// Groups are numbered along the rows of tiles, which must fill the width exactly.
__global__ void clear_tiles(float *out, int width) {
  __requires(width > 0 && width <= 4096 && width % 16 == 0);
  int across = (width + 31) / 32;
  float *tile = out + blockIdx.x / across * 8 * width + blockIdx.x % across * 32;
  for (int row = 0; row < 8; row++) tile[row * width + threadIdx.x] = 0; //~ race
}
