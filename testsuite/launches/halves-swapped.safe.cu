//pass

// The two parts never overlap.
__global__ void shift(int *out, const int *in) {
  out[threadIdx.x] = in[threadIdx.x + 1];
}
void run(int *pool, int turns) {
  int *a = pool, *b = pool + 65;
  for (int turn = 0; turn < turns; turn++) {
    shift<<<1, 64>>>(a, b);
    int *old = a;
    a = b;
    b = old;
  }
}
