//xfail:NOT_ALL_VERIFIED
//--blockDim=64 --gridDim=1

// A pointer inside a structure is a pointer too.
struct Job { int n; int * cell; };
__device__ void run(Job job);
__global__ void all(Job job) { run(job); } //~ unsupported
