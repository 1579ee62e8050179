//xfail:race
//--blockDim=64 --gridDim=4

// With no host code in view, a precondition says what the multiplier and the shift divide by.
__global__ void second_row(float *out, uint3 width) {
  __requires(__is_fast_divisor(width.z, width.x, width.y) && width.z <= 1000);
  unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  unsigned row = (__umulhi(i, width.x) + i) >> width.y;
  if (row <= 1) out[i - row * width.z] = 0; //~ race
}
