//pass

__global__ void pairs(int *a, unsigned n) {
  __requires(n % 2 == 0);
  a[2 * threadIdx.x] = n;
}

void run(int *a, unsigned m) {
  pairs<<<1, 64>>>(a, 8);
  pairs<<<1, 32>>>(a, 2 * m + 2);
}
