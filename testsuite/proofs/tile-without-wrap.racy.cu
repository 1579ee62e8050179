//xfail:race
//--blockDim=1024 --gridDim=[*,*]

// An unsigned index does not wrap around if the matrix is small enough.
__global__ void tile(float *c, int m, int n) {
  __requires(m >= 32 & n >= 32 & n % 16 == 0 & (long)m * n <= 2147483647);
  __requires(gridDim.x == (n + 31) / 32 & gridDim.y == (m + 31) / 32);
  c += blockIdx.y * 32 * n + blockIdx.x * 32;
  c[threadIdx.x / 32 * n + threadIdx.x % 32] = threadIdx.x; //~ race
}
