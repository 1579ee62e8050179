//pass

// Only a statement that does not compile calls the second launcher.
__global__ void fold(int *a) { a[threadIdx.x % 32] = threadIdx.x; }

static int again(int *a) {
  fold<<<1, 16>>>(a);
  return 0;
}

void run(int *a) {
  fold<<<1, 32>>>(a);
  VENDOR_CHECK(again(a));
}
