//xfail:race
//--strict
// The size of shared memory says nothing of n.
__global__ void mark(int *out, int n) { out[n > 100000 ? 0 : threadIdx.x] = threadIdx.x; } //~ race

void run(int *out, int n) { mark<<<1, 64, 64 * sizeof(int)>>>(out, n); }
