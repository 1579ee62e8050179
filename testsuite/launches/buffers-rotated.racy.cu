//xfail:NOT_ALL_VERIFIED

// After two turns both arguments are one buffer.
__global__ void shift(int *out, const int *in) {
  out[threadIdx.x] = in[threadIdx.x + 1]; //~ race
}
void run(int *a, int *b, int *c, int turns) {
  for (int turn = 0; turn < turns; turn++) {
    shift<<<1, 64>>>(a, b);
    int *old = a;
    a = b;
    b = c;
    c = b;
  }
}
