//pass
//--blockDim=2 --gridDim=1

// Only the low 24 bits of an operand count, and the low 32 of the product.
__global__ void mark(char *a, char *b) {
  a[__mul24(threadIdx.x << 20, 1 << (16 - 12))] = threadIdx.x;
  b[__umul24(threadIdx.x << 16, 1)] = threadIdx.x;
}
