//xfail:NOT_ALL_VERIFIED
//

// A kernel that reads the size of a dimension may be launched with more than one thread in it.
__global__ void fill(int *a) { a[threadIdx.x] = blockDim.y; } //~ needs-precondition
