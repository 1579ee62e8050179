//xfail:race
//--blockDim=64 --gridDim=1

// A `memset` of any length writes each of its bytes.
__global__ void wipe(char *bytes, unsigned length) {
  __requires(length <= 9);
  __builtin_memset(bytes + 8 * threadIdx.x, threadIdx.x, length); //~ race
}
