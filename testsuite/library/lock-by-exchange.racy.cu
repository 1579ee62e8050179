//xfail:race
//--blockDim=1 --gridDim=4
// The store that unlocks is relaxed.
#include <cuda/atomic>

__global__ void count(int *cell, int *total) {
  cuda::atomic_ref<int, cuda::thread_scope_device> lock(*cell);
  int expected = 0;
  while (!lock.compare_exchange_strong(expected, 1, cuda::memory_order_acquire)) expected = 0;
  *total += 1; //~ race
  lock.store(0, cuda::memory_order_relaxed);
}
