//xfail:race
//--blockDim=32 --gridDim=1
// A loop that does not turn never computes its step, so the step may be one that would overflow.
__global__ void k(int *g, int a, int n) {
  unsigned i = threadIdx.x;
  for (int t = 0; t < n; t++) i += (unsigned)(a * 65536) / 3;
  if (a > 40000) g[i / 2] = threadIdx.x; //~ race
}
