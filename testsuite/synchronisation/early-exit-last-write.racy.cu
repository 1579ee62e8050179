//xfail:race
//--blockDim=32 --gridDim=1 --allow-early-exit
// What a thread wrote before it ended shows after the next barrier.
__global__ void k(int *g) {
  __shared__ int s[32];
  s[threadIdx.x] = threadIdx.x;
  __syncthreads();
  if (threadIdx.x == 0) {
    s[1] = s[2] = 0;
    return;
  }
  __syncthreads();
  g[s[threadIdx.x]] = threadIdx.x; //~ race
}
