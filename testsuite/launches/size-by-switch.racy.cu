//xfail:race
//--strict

// A `switch` on a computed size fixes it.
__global__ void fill(int *a) { a[blockIdx.x * 64 + threadIdx.x] = threadIdx.x; } //~ race

void run(int *a, int n, int most) {
  int threads = n < 2 * most ? (n + 1) / 2 : most;
  switch (threads) {
  case 128: fill<<<(n + threads - 1) / threads, threads>>>(a);
  }
}
