//xfail:race
//--blockDim=64 --gridDim=1

// Unsigned arithmetic wraps.
__global__ void spread(char *out) { out[threadIdx.x << 27] = threadIdx.x; } //~ race
