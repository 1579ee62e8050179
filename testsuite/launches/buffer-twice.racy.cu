//xfail:race

// Two parameters overlap if a launch passes one buffer for both.
__global__ void shift(int *out, const int *in) { out[threadIdx.x] = in[threadIdx.x + 1]; } //~ race

void run(int *a, int *b) { shift<<<1, 64>>>(a, a); }
