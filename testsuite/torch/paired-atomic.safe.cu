//pass
//--blockDim=2 --gridDim=1
// The atomic is on a pair of halves, so it touches the next element too.
#include <ATen/native/cuda/KernelUtils.cuh>

__global__ void add(at::Half *sums) {
  if (threadIdx.x == 0) at::native::fastAtomicAdd(sums, 0, 8, at::Half(1), true);
  else sums[2] = at::Half(3);
}
