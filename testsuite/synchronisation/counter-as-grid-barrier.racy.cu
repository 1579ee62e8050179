//xfail:race
//--blockDim=32 --gridDim=3
// A block goes on while one may be missing.
__global__ void rotate(unsigned *count, int *cells, int *out) {
  __requires(*count == 0);
  unsigned id = blockIdx.x * 32 + threadIdx.x;
  cells[id] = id; //~ race
  __syncthreads();
  if (threadIdx.x == 0) {
    __threadfence();
    atomicAdd(count, 1);
    while (atomicAdd(count, 0) < gridDim.x - 1) {}
    __threadfence();
  }
  __syncthreads();
  out[id] = cells[(id + 32) % 96]; //~ race
}
