//xfail:race

// A conditional may pick the buffer that another argument has.
__global__ void copy(int *out, const int *in, int n) {
  if (threadIdx.x < n) out[threadIdx.x] = in[threadIdx.x]; //~ race
}

void run(int *a, int *b, bool flip) { copy<<<1, 64>>>((flip ? a : b) + 1, a, 64); }
