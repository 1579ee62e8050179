//xfail:race
//--strict

// Two places in one buffer are as far apart as the host computes.
__global__ void copy(int *out, const int *in, int n) {
  if (threadIdx.x < n) out[threadIdx.x] = in[threadIdx.x]; //~ race
}

void run(int *a, int n) {
  if (n >= 4) copy<<<1, 64>>>(a + n - 1, a, n);
}
