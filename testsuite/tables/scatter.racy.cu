//xfail:race
//--blockDim=64 --gridDim=4
// Two distinct entries may be the halves of one pair.
__global__ void scatter(const int *order, const float *in, float *out) {
  __requires(__injective(order));
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  __syncthreads();
  out[order[i] / 2] = in[i]; //~ race
}
