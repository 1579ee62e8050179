//xfail:NOT_ALL_VERIFIED
//--blockDim=64 --gridDim=1

// Threads that give different ids are at different barriers.
__global__ void meet() { __nvvm_bar_sync(threadIdx.x / 32); } //~ unsupported
