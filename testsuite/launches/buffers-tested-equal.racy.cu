//xfail:race

// Both arguments are one buffer.
__global__ void shift(int *out, const int *in) {
  out[threadIdx.x] = in[threadIdx.x + 1]; //~ race
}
void run(int *a, int *b) {
  if (a == b) shift<<<1, 64>>>(a, b);
}
