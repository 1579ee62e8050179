//xfail:race
//--blockDim=64 --gridDim=1

// No barrier orders a write before a read through the read-only cache.
__global__ void neighbours(int *a, int *out) {
  int first = __ldg(&a[threadIdx.x ^ 1]);
  __syncthreads();
  a[threadIdx.x] = first + 1;
  __syncthreads();
  out[threadIdx.x] = __ldg(&a[threadIdx.x ^ 1]); //~ race
}
