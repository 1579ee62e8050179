//xfail:barrier-divergence
//--blockDim=64 --gridDim=1
// Only half of a warp multiplies.
#include <mma.h>
using namespace nvcuda::wmma;

__global__ void product(const half *in) { //~ barrier-divergence
  fragment<matrix_a, 16, 16, 16, half, row_major> a;
  fragment<matrix_b, 16, 16, 16, half, row_major> b;
  fragment<accumulator, 16, 16, 16, float> c;
  fill_fragment(c, 0);
  load_matrix_sync(a, in, 16);
  load_matrix_sync(b, in, 16);
  if (threadIdx.x < 16) mma_sync(c, a, b, c); //~ barrier-divergence
}
