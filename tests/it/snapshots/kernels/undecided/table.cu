__global__ void scatter(int *out, const int *to) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  out[to[i]] = i;
}
