//xfail:barrier-divergence
//--arch=sm_80 --blockDim=64 --gridDim=1

__device__ unsigned address(const void *p) { return (unsigned)__cvta_generic_to_shared(p); }

// Half a warp loads the matrix.
__global__ void gather(unsigned *out) { //~ barrier-divergence
  __shared__ uint4 rows[8];
  if (threadIdx.x < 16) {
    unsigned fragment;
    asm volatile("ldmatrix.sync.aligned.m8n8.x1.shared.b16 {%0}, [%1];" //~ barrier-divergence
                 : "=r"(fragment) : "r"(address(&rows[threadIdx.x % 8])));
    out[threadIdx.x] = fragment;
  }
}
