//pass
//--blockDim=8 --gridDim=1

// The sizes are taken both ways, and their product is huge as far as their types tell.
__global__ void transpose(int *out, size_t rows, size_t columns, size_t unused) {
  __requires((long)rows * (long)columns * (long)unused != 0);
  __requires(rows >= 1 && rows <= 1024 && columns >= 1 && columns <= 1024);
  size_t i = threadIdx.x;
  if (i < rows * columns) out[i % rows * columns + i / rows] = 1;
}
