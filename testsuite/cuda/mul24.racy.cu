//xfail:race
//--blockDim=2 --gridDim=1

// Only the low 24 bits of an operand count, and the low 32 of the product.
__global__ void mark(char *a, char *b) {
  a[__mul24(threadIdx.x << 20, 1 << (24 - 12))] = threadIdx.x; //~ race
  b[__umul24(threadIdx.x << 24, 1)] = threadIdx.x; //~ race
}
