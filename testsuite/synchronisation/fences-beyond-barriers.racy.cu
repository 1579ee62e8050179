//xfail:race
//--arch=sm_90a --blockDim=64 --gridDim=2
// The readers' fence has the scope of their block.
__global__ void k(int *f, int *d, int *out) {
  __requires(*f == 0);
  int t = threadIdx.x;
  if (blockIdx.x == 0) {
    d[t] = t; //~ race
    __threadfence();
    __syncthreads();
    if (t == 0) atomicExch(f, 1);
  } else {
    if (t == 0) {
      while (!atomicAdd(f, 0)) {
      }
    }
    __syncthreads();
    __threadfence_block();
    out[t] = d[t]; //~ race
  }
}
