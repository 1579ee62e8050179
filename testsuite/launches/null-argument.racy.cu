//xfail:invalid-access

// The kernel reads through the null pointer that the host passes.
__global__ void add(int *out, const int *bias, bool has_bias) {
  if (has_bias) out[threadIdx.x] += bias[threadIdx.x]; //~ invalid-access
}
void run(int *out, int *bias) {
  add<<<1, 64>>>(out, bias, true);
  add<<<1, 64>>>(out, nullptr, true);
}
