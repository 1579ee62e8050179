//pass

// Each kernel races unless its two numbers are equal, or its two pointers are apart.
#include <ATen/cuda/CUDAContext.h>
#include <c10/cuda/CUDAGuard.h>
#include <torch/extension.h>

#define EQUAL(name) __global__ void name(int *p, long a, long b) { if (a != b) *p = threadIdx.x; }
#define SHIFT(name) __global__ void name(int *out, int *in) { out[threadIdx.x] = in[threadIdx.x + 1]; }
#define RUN(name, ...) name<<<1, 64, 0, at::cuda::getCurrentCUDAStream()>>>(__VA_ARGS__)
using torch::Tensor;

EQUAL(twice)
EQUAL(after_launch)
EQUAL(in_loop)
void read_again(const Tensor &x, int *p, int turns) {
  const at::cuda::OptionalCUDAGuard guard(device_of(x));
  const long first = x.size(1);
  RUN(twice, p, first, x.sizes()[1]);
  C10_CUDA_KERNEL_LAUNCH_CHECK();
  std::cout << x.options() << std::endl;
  RUN(after_launch, p, first, Tensor(x).size(1));
  for (int i = 0; i < turns; i++) RUN(in_loop, p, first, x.size(1));
}

EQUAL(not_negative)
EQUAL(product)
EQUAL(row_stride)
void checked(Tensor x, int *p) {
  RUN(not_negative, p, (int)x.size(0) >= 0, 1);
  TORCH_CHECK(x.is_contiguous() && x.sizes() == torch::IntArrayRef({3, 8}), "not ", 3, " by 8");
  RUN(product, p, x.numel(), 24);
  RUN(row_stride, p, x.stride(-2), 8);
}

EQUAL(made)
EQUAL(rest)
EQUAL(resized)
EQUAL(permuted)
EQUAL(optional)
void make(const Tensor &x, const std::optional<Tensor> &bias, int *p) {
  Tensor y = torch::zeros({4, x.size(0), 6}, x.options().dtype(torch::kInt32));
  RUN(made, p, torch::empty_like(y).size(1), x.size(0));
  RUN(rest, p, torch::empty({4, 6}).view({-1, 3}).size(0), 8);
  RUN(permuted, p, y.permute({2, 0, 1}).size(2), x.size(0));
  Tensor same = y;
  y.resize_({5});
  RUN(resized, p, same.numel(), 5);
  if (bias.has_value()) {
    TORCH_CHECK_EQ(bias->size(0), 7);
    RUN(optional, p, bias.value().size(0), 7);
  }
}

SHIFT(fresh)
SHIFT(cloned)
SHIFT(two_arguments)
SHIFT(missing_operation)
static void buffers(Tensor x, Tensor y) {
  RUN(fresh, torch::empty_like(x).data_ptr<int>(), x.data_ptr<int>());
  RUN(cloned, x.clone().data_ptr<int>(), x.data_ptr<int>());
  RUN(two_arguments, x.contiguous().data_ptr<int>(), y.view({-1}).data_ptr<int>());
  const Tensor pooled = at::avg_pool1d(x.hardswish(), {2});
  RUN(missing_operation, y.data_ptr<int>(), pooled.data_ptr<int>());
}

__global__ void rows(torch::PackedTensorAccessor32<at::Half, 2, torch::RestrictPtrTraits> x) {
  if (blockIdx.x < x.size(0) && threadIdx.x < x.size(1)) x[blockIdx.x][threadIdx.x] += 1;
}
void accessor(Tensor x) {
  rows<<<x.size(0), 64>>>(x.contiguous().packed_accessor32<at::Half, 2, torch::RestrictPtrTraits>());
}

PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) { m.def("buffers", &buffers, "", py::arg("x"), py::arg("y")); }
