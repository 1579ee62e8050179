//xfail:race
//--blockDim=64 --gridDim=1

// A `float4` covers four floats.
__global__ void wide(float *out, const float4 *in) {
  ((float4 *)out)[threadIdx.x] = in[threadIdx.x]; //~ race
  out[4 * threadIdx.x + 4] += 1.0f; //~ race
}
