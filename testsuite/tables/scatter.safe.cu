//pass
//--blockDim=64 --gridDim=4
// No two entries name one place.
__global__ void scatter(const int *order, const float *in, float *out) {
  __requires(__injective(order));
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  __syncthreads();
  out[order[i]] = in[i];
}
