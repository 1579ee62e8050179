//pass

// The arguments are two buffers.
__global__ void shift(int *out, const int *in) {
  out[threadIdx.x] = in[threadIdx.x + 1];
}
void run(int *a, int *b) {
  if (a != b) shift<<<1, 64>>>(a, b);
}
