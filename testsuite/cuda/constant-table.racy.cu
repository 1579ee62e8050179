//xfail:race
//--blockDim=4 --gridDim=1

// A constant table keeps its contents.
__device__ const int order[4] = {2, 0, 2, 1};

__global__ void permute(int *out) { out[order[threadIdx.x]] = threadIdx.x; } //~ race
