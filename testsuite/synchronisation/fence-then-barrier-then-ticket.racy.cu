//xfail:race
//--arch=sm_80 --blockDim=64 --gridDim=4
// No fence stands between the stores and the ticket.
__global__ void k(int *p, unsigned *c, int *out) {
  __requires(*c == 0);
  __shared__ bool last;
  int t = threadIdx.x;
  p[blockIdx.x * 64 + t] = t; //~ race
  __syncthreads();
  if (t == 0) {
    last = atomicAdd(c, 1) == gridDim.x - 1;
    __threadfence();
  }
  __syncthreads();
  if (last) out[t] = p[t]; //~ race
}
