//xfail:invalid-access
//--blockDim=64 --gridDim=1

// A kernel that tests a pointer expects that it may be null.
__global__ void add_bias(int *out, const int *bias) {
  out[threadIdx.x] = bias ? bias[0] : 0;
  out[threadIdx.x] += bias[1]; //~ invalid-access
}
