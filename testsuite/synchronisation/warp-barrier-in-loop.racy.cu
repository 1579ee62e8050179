//xfail:race
//--blockDim=32 --gridDim=1
// The read of one turn meets the write of the next.
__global__ void k(int *g, int n) {
  __shared__ int s[32];
  for (int i = 0; i < n; i++) {
    s[threadIdx.x] = i; //~ race
    __syncwarp();
    g[threadIdx.x] += s[threadIdx.x ^ 1]; //~ race
    
  }
}
