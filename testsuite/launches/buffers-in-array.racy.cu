//xfail:NOT_ALL_VERIFIED

// Both arguments are one buffer.
__global__ void shift(int *out, const int *in) {
  out[threadIdx.x] = in[threadIdx.x + 1]; //~ race
}
void run(int *a, int *b, int i) {
  int *buffers[2] = {a, a};
  shift<<<1, 64>>>(buffers[i], buffers[1 - i]);
}
