//xfail:NOT_ALL_VERIFIED
//--strict

// A copy of another tensor may have other strides, and a registered function takes any tensors.
#include <torch/extension.h>

#define EQUAL(name) __global__ void name(int *p, long a, long b) { if (a != b) *p = threadIdx.x; }
EQUAL(moved) //~ race
EQUAL(transposed) //~ race
EQUAL(checked) //~ race

static void run(const at::Tensor &x, const at::Tensor &y, int *p) {
  moved<<<1, 64>>>(p, x.to(y.device()).stride(-1), 1);
  transposed<<<1, 64>>>(p, at::zeros({4, 4}).t().to(y.device()).stride(1), 1);
  at::checkAllSameNumel("run", {{x, "x", 1}, {y, "y", 2}});
  checked<<<1, 64>>>(p, x.size(1), y.size(1));
}
void same(const at::Tensor &x, int *p) { run(x, x, p); }
static auto registry = torch::RegisterOperators().op("ops::run", &run);
