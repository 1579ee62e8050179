//xfail:race
//--blockDim=64 --gridDim=1

// The host can write a `__constant__` variable, even a static one, so its value is unknown.
static __constant__ int step = 1;

__global__ void fill(int *a) { a[threadIdx.x * step] = threadIdx.x; } //~ race
