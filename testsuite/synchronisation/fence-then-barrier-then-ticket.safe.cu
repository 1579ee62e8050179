//pass
//--arch=sm_80 --blockDim=64 --gridDim=4
// Sequential fences happen in one order, so each thread may fence before the barrier.
__global__ void k(int *p, unsigned *c, int *out) {
  __requires(*c == 0);
  __shared__ bool last;
  int t = threadIdx.x;
  p[blockIdx.x * 64 + t] = t;
  __threadfence();
  __syncthreads();
  if (t == 0) {
    last = atomicAdd(c, 1) == gridDim.x - 1;
    __threadfence();
  }
  __syncthreads();
  if (last) out[t] = p[t];
}
