//xfail:race
//--strict

// A loop makes unknown only the fields that it changes.
__global__ void fill(int *a) { a[blockIdx.x * 64 + threadIdx.x] = blockIdx.y; } //~ race

void run(int *a, unsigned limit) {
  dim3 grid(1024);
  while (grid.x > limit) grid.x /= 2, grid.y *= 2;
  fill<<<grid, 64>>>(a);
}
