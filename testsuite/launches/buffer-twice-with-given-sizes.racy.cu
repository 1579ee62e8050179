//xfail:race
//--blockDim=32 --gridDim=1
// The sizes are the user's, but the host still says which arguments share a buffer.
__global__ void shift(int *to, int *from) { to[threadIdx.x] = from[threadIdx.x + 1]; } //~ race

void run(int *a) { shift<<<1, 32>>>(a, a + 0); }
