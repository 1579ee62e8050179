//xfail:race
//--blockDim=64 --gridDim=1

// Division truncates towards zero, so -1 / 2 is 1 / 2.
__global__ void halve(int *out) { out[64 + (2 * (int)threadIdx.x - 63) / 2] = threadIdx.x; } //~ race
