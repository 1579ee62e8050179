//xfail:race
//--blockDim=* --gridDim=1

// An axiom holds wherever it is written.
namespace {
__axiom(blockDim.x <= 64);
}

__global__ void fold(int *a) { a[threadIdx.x % 32] = threadIdx.x; } //~ race
