//--blockDim=64 --gridDim=1
__global__ void reverse(int *out, const int *in) {
  __shared__ int tile[64];
  tile[threadIdx.x] = in[threadIdx.x];
  out[threadIdx.x] = tile[63 - threadIdx.x];
}
