//pass
//--blockDim=1 --gridDim=2
// The store comes before the release.
#include <cuda/semaphore>

__device__ cuda::binary_semaphore<cuda::thread_scope_device> ready(0);

__global__ void hand_over(int *box, int *seen) {
  if (blockIdx.x == 0) {
    *box = 7;
    ready.release();
  } else {
    ready.acquire();
    *seen = *box;
  }
}
