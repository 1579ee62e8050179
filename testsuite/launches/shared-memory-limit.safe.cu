//pass
//--strict
// A launch with so large an n asks for more shared memory than any device has.
__global__ void mark(int *out, int n) { out[n > 100000 ? 0 : threadIdx.x] = threadIdx.x; }

void run(int *out, int n) { mark<<<1, 64, n * sizeof(int)>>>(out, n); }
