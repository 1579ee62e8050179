//xfail:unsupported
//--blockDim=64 --gridDim=1

// A function with the name of a mathematical one may still write through its pointer.
__device__ float normalize(float *cells, int count);

__global__ void call(float *cells) { normalize(cells, 64); } //~ unsupported
