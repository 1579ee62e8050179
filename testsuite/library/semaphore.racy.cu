//xfail:race
//--blockDim=1 --gridDim=2
// The semaphore holds only one block.
#include <cuda/semaphore>

__global__ void count(cuda::binary_semaphore<cuda::thread_scope_block> *turn, int *total) {
  turn->acquire(); //~ race
  *total += 1; //~ race
  turn->release(); //~ race
}
