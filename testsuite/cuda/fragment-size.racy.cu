//xfail:race
//--blockDim=32 --gridDim=1

// A fragment of `half` has 16 elements, and one of `__nv_bfloat16` has 8.
#include <cuda_bf16.h>
#include <mma.h>
using namespace nvcuda;
__global__ void spill(int *out) {
  wmma::fragment<wmma::matrix_a, 16, 16, 16, half, wmma::row_major> f;
  for (int i = 0; i < f.num_elements; i++) out[threadIdx.x * 8 + i] = threadIdx.x; //~ race
}
