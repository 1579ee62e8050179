//xfail:NOT_ALL_VERIFIED

// A pointer that a loop moves stays in its buffer.
__global__ void copy(int *out, const int *in) { out[threadIdx.x] = in[threadIdx.x]; } //~ race

void run(int *a, int *b, int n) {
  int *out = a + 32;
  for (int i = 0; i < n; i++, a += 32, out += 32) copy<<<1, 64>>>(out, a);
}
