//xfail:race

// The pointers in a structure may share a buffer too.
struct Pair { int *out; const int *in; long unused; };

__global__ void copy(Pair p) { p.out[threadIdx.x] = p.in[threadIdx.x]; } //~ race

void run(int *a) { copy<<<1, 64>>>(Pair{a + 63, a, 0}); }
