//xfail:race
//--blockDim=64 --gridDim=2

// An atomic of block scope races with one in another block.
__global__ void count(int *total) { atomicAdd_block(total, 1); } //~ race
