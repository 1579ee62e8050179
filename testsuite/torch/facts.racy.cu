//xfail:race
//--strict

// In each launch the two numbers may differ, or the two pointers may be one.
#include <ATen/cuda/CUDAContext.h>
#include <torch/extension.h>

#define EQUAL(name) __global__ void name(int *p, long a, long b) { if (a != b) *p = threadIdx.x; }
#define SHIFT(name) __global__ void name(int *out, int *in) { out[threadIdx.x] = in[threadIdx.x + 1]; }
#define RUN(name, ...) name<<<1, 64>>>(__VA_ARGS__)
using torch::Tensor;

EQUAL(other_dimension) //~ race
EQUAL(not_contiguous) //~ race
EQUAL(one_row) //~ race
void read(Tensor x, int *p) {
  RUN(other_dimension, p, x.size(0), x.size(1));
  TORCH_CHECK(x.dim() == 2 && x.size(1) == 8);
  RUN(not_contiguous, p, x.stride(0), 8);
  RUN(one_row, p, x.contiguous().stride(0), 8);
}

EQUAL(transposed) //~ race
EQUAL(same_argument) //~ race
void in_place(Tensor x, Tensor y, int *p) {
  const long rows = x.size(0), others = y.size(0);
  Tensor(x).transpose_(0, 1);
  RUN(transposed, p, rows, x.size(0));
  RUN(same_argument, p, others, y.size(0));
}

EQUAL(in_branch) //~ race
EQUAL(next_turn) //~ race
void sometimes(int *p, int turns) {
  Tensor x = torch::empty({4}), y = torch::empty({4});
  if (turns > 2) x.contiguous().resize_({5});
  RUN(in_branch, p, x.size(0), 5);
  for (int i = 0; i < turns; i++) {
    RUN(next_turn, p, y.size(0), 4);
    y.resize_({5});
  }
}

void elsewhere(Tensor);
EQUAL(other_file) //~ race
EQUAL(missing_method) //~ race
void unread(int *p) {
  Tensor x = torch::empty({4});
  elsewhere(x);
  RUN(other_file, p, x.size(0), 4);
  Tensor y = torch::empty({4}), same = y;
  y.sparse_resize_({5}, 1, 0);
  RUN(missing_method, p, same.size(0), 4);
}

EQUAL(assigned) //~ race
EQUAL(swapped) //~ race
void references(Tensor &x, const Tensor &y, int *p) {
  const long rows = y.size(0);
  x = torch::empty({4});
  RUN(assigned, p, rows, y.size(0));
  Tensor pair[] = {torch::empty({4}), torch::empty({5})};
  std::rotate(pair, pair + 1, pair + 2);
  RUN(swapped, p, pair[0].size(0), 4);
}

SHIFT(two_handles) //~ race
SHIFT(view) //~ race
SHIFT(no_copy) //~ race
SHIFT(same_type) //~ race
SHIFT(part) //~ race
SHIFT(missing_view) //~ race
static void buffers(Tensor x) {
  RUN(two_handles, Tensor(x).data_ptr<int>(), x.data_ptr<int>());
  RUN(view, x.view({-1}).data_ptr<int>(), x.data_ptr<int>());
  RUN(no_copy, x.contiguous().data_ptr<int>(), x.data_ptr<int>());
  RUN(same_type, x.to(torch::kInt).data_ptr<int>(), x.data_ptr<int>());
  RUN(part, x[0].data_ptr<int>(), x.narrow(0, 1, 1).data_ptr<int>());
  RUN(missing_view, at::atleast_2d(x).data_ptr<int>(), x.data_ptr<int>());
}
TORCH_LIBRARY(ops, m) { m.def("buffers", &buffers); }

// An empty tensor has no buffer.
__global__ void empty(int *p, int *mask) { if (!mask) *p = threadIdx.x; } //~ race
void no_mask(int *p, int n) { RUN(empty, p, torch::empty({n}).data_ptr<int>()); }

EQUAL(in_handler) //~ race
void caught(Tensor x, int *p) {
  try {
    RUN(in_handler, p, x.size(3), x.size(3));
  } catch (const c10::Error &) {
    RUN(in_handler, p, 0, 1);
  }
}

EQUAL(registered) //~ race
EQUAL(in_callback) //~ race
static void uneven(int *p) { RUN(registered, p, 0, 1); }
void bind(py::module &m) { m.def("uneven", &uneven); }
void even(int *p) {
  RUN(registered, p, 0, 0);
  RUN(in_callback, p, 0, 0);
  at::parallel_for(0, 1, 1, [&](long, long) { RUN(in_callback, p, 0, 1); });
}
