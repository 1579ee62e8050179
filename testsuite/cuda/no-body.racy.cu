//xfail:race
//--blockDim=64 --gridDim=1

// A function with no body and no pointer gives an unknown value.
struct Seed { int a, b; };
__device__ int draw(Seed seed);
__global__ void pick(int *out, Seed seed) { out[0] = draw(seed); } //~ race
