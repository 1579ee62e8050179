//xfail:race

// With no launch in sight, the kernel's attributes bound it.
__global__ void __launch_bounds__(128) wrap(int *a) { a[threadIdx.x % 64] = threadIdx.x; } //~ race
