//pass
//--blockDim=32 --gridDim=3
// Each block goes on once all have counted themselves.
__global__ void rotate(unsigned *count, int *cells, int *out) {
  __requires(*count == 0);
  unsigned id = blockIdx.x * 32 + threadIdx.x;
  cells[id] = id;
  __syncthreads();
  if (threadIdx.x == 0) {
    __threadfence();
    atomicAdd(count, 1);
    while (atomicAdd(count, 0) != gridDim.x) {}
    __threadfence();
  }
  __syncthreads();
  out[id] = cells[(id + 32) % 96];
}
