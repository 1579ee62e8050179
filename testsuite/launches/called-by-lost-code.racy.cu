//xfail:race

// Only a statement that does not compile calls the second launcher.
__global__ void fold(int *a) { a[threadIdx.x % 32] = threadIdx.x; } //~ race

static int again(int *a) {
  fold<<<1, 64>>>(a);
  return 0;
}

void run(int *a) {
  fold<<<1, 32>>>(a);
  VENDOR_CHECK(again(a));
}
