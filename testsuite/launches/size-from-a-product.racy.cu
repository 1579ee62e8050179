//xfail:barrier-divergence
//--strict

// What divides the host's product is kept, though its factors are not.
__global__ void pairs(int *a, int n) { //~ barrier-divergence
  int i = blockIdx.x * 64 + threadIdx.x;
  if (i >= n) return;
  __syncthreads(); //~ barrier-divergence
  a[i] = 1;
}

void run(int *a, int rows, int columns) {
  int n = 32 * rows * columns;
  pairs<<<(n + 63) / 64, 64>>>(a, n);
}
