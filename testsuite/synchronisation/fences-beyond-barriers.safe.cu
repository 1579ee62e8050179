//pass
//--arch=sm_90a --blockDim=64 --gridDim=2
// Sequential fences order the data, although a barrier parts each from the flag.
__global__ void k(int *f, int *d, int *out) {
  __requires(*f == 0);
  int t = threadIdx.x;
  if (blockIdx.x == 0) {
    d[t] = t;
    __threadfence();
    __syncthreads();
    if (t == 0) atomicExch(f, 1);
  } else {
    if (t == 0) {
      while (!atomicAdd(f, 0)) {
      }
    }
    __syncthreads();
    __threadfence();
    out[t] = d[t];
  }
}
