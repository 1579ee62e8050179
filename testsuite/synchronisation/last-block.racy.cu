//xfail:race
//--arch=sm_80 --blockDim=64 --gridDim=8
// No fence precedes the relaxed ticket, so there is no release pattern, and the last block's reads are unordered with the partial sums.
__global__ void total(const float *in, float *partial, unsigned *tickets, float *out) {
  __requires(*tickets == 0);
  __shared__ bool is_last;
  if (threadIdx.x == 0) {
    partial[blockIdx.x] = in[2 * blockIdx.x] + in[2 * blockIdx.x + 1]; //~ race
    is_last = atomicAdd(tickets, 1u) == gridDim.x - 1;
    __threadfence();
  }
  __syncthreads();
  if (is_last && threadIdx.x < gridDim.x) atomicAdd(out, partial[threadIdx.x]); //~ race
}
