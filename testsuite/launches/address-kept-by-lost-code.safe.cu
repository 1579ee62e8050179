//pass

// The size is set after the call.
__global__ void fold(int *a) {
  a[threadIdx.x % 32] = threadIdx.x;
}
void bump();
void run(int *a) {
  int n;
  keep(&n);
  bump();
  n = 32;
  fold<<<1, n>>>(a);
}
