//xfail:race

// The launch's sizes and constant arguments hold in the kernel.
__global__ void fill(int *a, int n) { a[blockIdx.x * n + threadIdx.x] = threadIdx.x; } //~ race

void run(int *a) { fill<<<4, 64>>>(a, 32); }
