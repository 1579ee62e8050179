//xfail:race

// Two parameters may overlap if a launch passes two places in one buffer.
__global__ void copy(int *out, const int *in) { out[threadIdx.x] = in[threadIdx.x]; } //~ race

void run(int *a) { copy<<<1, 64>>>(a + 1, a); }
