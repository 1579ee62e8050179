//xfail:race
//--blockDim=8 --gridDim=1

// Four sizes are cut to `int`, and multiplied.
__global__ void permute(int *out, long wide_a, long wide_b, long wide_c, long wide_d) {
  int a = wide_a, b = wide_b, c = wide_c, d = wide_d, i = threadIdx.x;
  if (a < 1 || b < 1 || c < 1 || d < 1 || i >= a * b * c * d) return;
  out[(i % a * b + i / a % b) * c + i / (a * b)] = 1; //~ race
}
