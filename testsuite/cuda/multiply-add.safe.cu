//pass
//--blockDim=64 --gridDim=1

// These sums are exact, so it does not matter whether the products are fused with them.
__global__ void scale(float *out) {
  float half = threadIdx.x * 0.5f + 1.0f;
  out[threadIdx.x] = half;
}
