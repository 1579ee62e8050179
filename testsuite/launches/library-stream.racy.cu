//xfail:race

// The launch has 64 threads.
__global__ void fold(int *a) {
  a[threadIdx.x % 32] = threadIdx.x; //~ race
}
#include <ATen/cuda/CUDAContext.h>
void run(int *a) { fold<<<1, 64, 0, at::cuda::getCurrentCUDAStream()>>>(a); }
