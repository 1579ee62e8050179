//xfail:NOT_ALL_VERIFIED

// After `set_`, each handle of `x` has the buffer of `y`.
#include <ATen/ATen.h>

__global__ void shift(int *out, int *in) { out[threadIdx.x] = in[threadIdx.x + 1]; } //~ race

void run(at::Tensor x, at::Tensor y) {
  at::Tensor same = x;
  x.set_(y);
  shift<<<1, 64>>>(same.data_ptr<int>(), y.data_ptr<int>());
}
