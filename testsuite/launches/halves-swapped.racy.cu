//xfail:race

// On odd turns, the last thread reads what the first writes.
__global__ void shift(int *out, const int *in) {
  out[threadIdx.x] = in[threadIdx.x + 1]; //~ race
}
void run(int *pool, int turns) {
  int *a = pool, *b = pool + 64;
  for (int turn = 0; turn < turns; turn++) {
    shift<<<1, 64>>>(a, b);
    int *old = a;
    a = b;
    b = old;
  }
}
