//xfail:race
//--blockDim=64 --gridDim=1

// A `mutable` member of a constant can be written.
struct Table { mutable int hits[64]; int size; };
__device__ const Table table = {{}, 64};

__global__ void count() { table.hits[threadIdx.x / 2] = threadIdx.x; } //~ race
