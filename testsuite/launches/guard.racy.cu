//xfail:race

// A launch happens only under the branches that lead to it.
__global__ void fill(int *a, int n) { a[blockIdx.x * n + threadIdx.x] = threadIdx.x; } //~ race

void run(int *a, int mode) {
  int threads = 32;
  if (mode > 2) threads = 128;
  if (mode < 2) return;
  fill<<<2, threads>>>(a, 64);
}
