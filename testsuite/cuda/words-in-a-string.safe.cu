//pass
//--blockDim=64 --gridDim=1

// The words in a string say nothing of the variable that holds it.
__device__ char text[64] = "an alias of @other", other[64];

__global__ void copy() { text[threadIdx.x] = other[threadIdx.x ^ 1]; }
