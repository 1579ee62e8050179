//xfail:race
//
// With x <= w, the thread past a row's end updates the next row's first pixel.
__global__ void lift(float *d, int w, int h) {
  int x = blockIdx.x * 16 + threadIdx.x, y = blockIdx.y * 16 + threadIdx.y;
  if (x <= w && y < h) d[y * w + x] += 1; //~ race
}
void run(float *d, int w, int h) { lift<<<dim3((w + 15) / 16, (h + 15) / 16), dim3(16, 16)>>>(d, w, h); }
