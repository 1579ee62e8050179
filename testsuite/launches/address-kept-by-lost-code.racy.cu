//xfail:NOT_ALL_VERIFIED

// The call may change the size through the address that was kept.
__global__ void fold(int *a) {
  a[threadIdx.x % 32] = threadIdx.x; //~ race
}
void bump();
void run(int *a) {
  int n;
  keep(&n);
  n = 32;
  bump();
  fold<<<1, n>>>(a);
}
