//pass
//--blockDim=1 --gridDim=2
// The semaphore holds both blocks.
#include <cuda/semaphore>

__global__ void count(cuda::binary_semaphore<cuda::thread_scope_device> *turn, int *total) {
  turn->acquire();
  *total += 1;
  turn->release();
}
