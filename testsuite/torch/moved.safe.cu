//pass

// `copy_` leaves `x` its own buffer. Each dispatched type is summed atomically.
#include <ATen/ATen.h>
#include <ATen/AccumulateType.h>
#include <ATen/cuda/Atomic.cuh>
#include <ATen/cuda/detail/KernelUtils.h>

__global__ void shift(int *out, int *in) { out[threadIdx.x] = in[threadIdx.x + 1]; }

template <class T> __global__ void sum(T *total, const T *in, int n) {
  CUDA_KERNEL_LOOP(i, n) gpuAtomicAdd(total, static_cast<T>(at::opmath_type<T>(in[i]) * 2));
}

void run(at::Tensor x, at::Tensor y) {
  at::Tensor same = x;
  x.copy_(y);
  shift<<<1, 64>>>(same.data_ptr<int>(), y.data_ptr<int>());
  auto launch = at::cuda::detail::GET_BLOCKS(y.numel());
  AT_DISPATCH_V2(y.scalar_type(), "sum", AT_WRAP([&] {
    sum<<<launch, 1024>>>(x.data_ptr<scalar_t>(), y.const_data_ptr<scalar_t>(), y.numel());
  }), AT_EXPAND(AT_COMPLEX_TYPES), at::kBFloat16);
}
