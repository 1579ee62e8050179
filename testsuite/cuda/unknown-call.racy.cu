//xfail:unsupported
//--blockDim=64 --gridDim=1

// A function with no body may do anything with a pointer, unless it is `const`.
__device__ int elsewhere(int *);

__global__ void call(int *out) { out[threadIdx.x] = elsewhere(out); } //~ unsupported
