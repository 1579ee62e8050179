//xfail:race
//--blockDim=64 --gridDim=2

// An atomic is one only within its scope.
#include <cuda/atomic>

__global__ void count(int *counter) {
  cuda::atomic_ref<int, cuda::thread_scope_block> cell(*counter);
  cell.fetch_add(blockIdx.x, cuda::memory_order_relaxed); //~ race
}
