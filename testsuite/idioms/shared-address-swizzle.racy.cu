//xfail:race
//--blockDim=32 --gridDim=1
// ldmatrix reads rows that other lanes store, and no barrier comes between.
__global__ void fragments(const uint4 *in, unsigned *out) {
  __shared__ __align__(1024) uint4 tile[64];
  tile[threadIdx.x] = in[threadIdx.x]; //~ race
  tile[32 + threadIdx.x] = in[32 + threadIdx.x]; //~ race
  const unsigned row = (unsigned)__cvta_generic_to_shared(tile) + (31 - threadIdx.x) * 32;
  unsigned sum = 0;
  for (int half = 0; half < 2; half++) {
    unsigned r0, r1, r2, r3;
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0,%1,%2,%3}, [%4];" //~ race
                 : "=r"(r0), "=r"(r1), "=r"(r2), "=r"(r3) : "r"(row ^ (half * 16)) : "memory");
    sum += r0 + r1 + r2 + r3;
  }
  out[threadIdx.x] = sum;
}
