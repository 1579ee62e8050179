//pass

// A copy of a new tensor has its very strides, also where a size is 1.
#include <torch/extension.h>

#define EQUAL(name) __global__ void name(int *p, long a, long b) { if (a != b) *p = threadIdx.x; }
EQUAL(moved)
EQUAL(checked)
EQUAL(owned)

static void run(const at::Tensor &x, const at::Tensor &y, int *p) {
  moved<<<1, 64>>>(p, at::zeros({x.size(0)}).to(x.device()).stride(0), 1);
  at::checkAllSameSize("run", {{x, "x", 1}, {y, "y", 2}});
  checked<<<1, 64>>>(p, x.size(1), y.size(1));
  auto block = at::cuda::getCUDADeviceAllocator()->allocate(4);
  owned<<<1, 64>>>((int *)block.get(), x.expect_contiguous()->size(0), x.size(0));
}
static auto registry = torch::RegisterOperators().op("ops::run", &run);
