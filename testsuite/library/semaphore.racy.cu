//xfail:race
//--blockDim=1 --gridDim=2
// The store comes after the release.
#include <cuda/semaphore>

__device__ cuda::binary_semaphore<cuda::thread_scope_device> ready(0);

__global__ void hand_over(int *box, int *seen) {
  if (blockIdx.x == 0) {
    ready.release();
    *box = 7; //~ race
  } else {
    ready.acquire();
    *seen = *box; //~ race
  }
}
