//xfail:NOT_ALL_VERIFIED

// Lost code makes the second argument from the first.
__global__ void shift(int *out, const int *in) {
  out[threadIdx.x] = in[threadIdx.x + 1]; //~ race
}
void run(int *a, int *other) {
  int *b;
  b = a + undeclared;
  shift<<<1, 64>>>(a, b);
}
