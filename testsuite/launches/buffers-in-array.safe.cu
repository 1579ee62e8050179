//pass

// The arguments are two buffers.
__global__ void shift(int *out, const int *in) {
  out[threadIdx.x] = in[threadIdx.x + 1];
}
void run(int *a, int *b, int i) {
  int *buffers[2] = {a, b};
  shift<<<1, 64>>>(buffers[i], buffers[1 - i]);
}
