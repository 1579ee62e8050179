//xfail:race
//--blockDim=64 --gridDim=1

// These overloads are templates, whose names every supported clang must be able to mangle.
__global__ void roots(float *out) { out[threadIdx.x / 2] = sqrt(threadIdx.x) + pow(threadIdx.x, 2); } //~ race
