//xfail:race

// The launch is the host's, so conditions are looked for. The witness shows only the read.
__global__ void neighbours(int *a, int *out) {
  a[threadIdx.x] = 1;
  __syncthreads();
  out[threadIdx.x] = __ldg(&a[threadIdx.x ^ 1]); //~ race
}

void run(int *a, int *out) { neighbours<<<1, 64>>>(a, out); }
