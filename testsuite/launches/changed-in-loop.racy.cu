//xfail:NOT_ALL_VERIFIED

// A variable that a loop changes does not keep its first value.
__global__ void mark(int *a, int flag) { a[flag ? 0 : threadIdx.x] = threadIdx.x; } //~ race

void run(int *a) {
  int flag = 0;
  for (int i = 0; i < 3; i++) {
    mark<<<1, 64>>>(a, flag);
    flag = 1;
  }
}
