//--blockDim=64 --gridDim=1
__global__ void never(int *out, float x) {
  if (x * x < -1.0f) out[0] = threadIdx.x;
}
