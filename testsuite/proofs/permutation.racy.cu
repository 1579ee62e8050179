//xfail:race
//--blockDim=64 --gridDim=*

// The digits of an index, put together in another order.
__global__ void permute(float *out, int rows, int heads, int depth) {
  __requires(rows > 0 & heads > 0 & depth > 0);
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= rows * heads * depth) return;
  int head = i / (rows * depth), row = i / depth % rows, d = i % depth;
  out[(row * rows + head) * depth + d] = i; //~ race
}
