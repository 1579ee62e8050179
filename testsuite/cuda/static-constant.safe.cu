//pass
//--blockDim=64 --gridDim=1

// Nothing can change a variable that is `const`.
static __constant__ const int step = 1;

__global__ void fill(int *a) { a[threadIdx.x * step] = threadIdx.x; }
