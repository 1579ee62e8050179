//xfail:race

// A pointer stays in its buffer through integer arithmetic.
__global__ void copy(int *out, const int *in) { out[threadIdx.x] = in[threadIdx.x]; } //~ race

void run(int *a) { copy<<<1, 64>>>((int *)((size_t)a + 4), a); }
