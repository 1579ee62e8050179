//pass

// The launch's sizes and constant arguments hold in the kernel.
__global__ void fill(int *a, int n) { a[blockIdx.x * n + threadIdx.x] = threadIdx.x; }

void run(int *a) { fill<<<4, 64>>>(a, 64); }
