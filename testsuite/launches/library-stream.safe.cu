//pass

// Each launch has 32 threads.
__global__ void fold(int *a) {
  a[threadIdx.x % 32] = threadIdx.x;
}
#include <ATen/cuda/CUDAContext.h>
void run(int *a) { fold<<<1, 32, 0, at::cuda::getCurrentCUDAStream()>>>(a); }
