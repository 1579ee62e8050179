//pass
//
// Eight threads of the last block add to one cell atomically.
__global__ void total(unsigned *done, const float *parts, float *sum) {
  __shared__ bool last;
  if (threadIdx.x == 0) {
    __threadfence();
    last = atomicInc(done, gridDim.x) == gridDim.x - 1;
  }
  __syncthreads();
  if (last && threadIdx.x < gridDim.x) atomicAdd(sum, parts[threadIdx.x]);
}
void run(unsigned *done, float *parts, float *sum) { total<<<8, 64>>>(done, parts, sum); }
