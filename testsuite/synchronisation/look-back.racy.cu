//xfail:race
//--arch=sm_80 --blockDim=32 --gridDim=8
// The prefix overwrites the aggregate's cell, which a later block that saw AGGREGATE may be reading; that flag orders only the first store.
#include <cuda/atomic>

typedef cuda::atomic_ref<int, cuda::thread_scope_device> State;
enum { NOTHING, AGGREGATE, PREFIX };

__global__ void scan(const unsigned *sums, int *states, unsigned *aggregates, unsigned *out) {
  __requires(states[blockIdx.x] == NOTHING);
  if (threadIdx.x != 0) return;
  int b = blockIdx.x;
  unsigned own = sums[b], before = 0;
  aggregates[b] = own;
  State(states[b]).store(AGGREGATE, cuda::memory_order_release);
  for (int p = b - 1; p >= 0; p--) {
    int seen;
    do seen = State(states[p]).load(cuda::memory_order_acquire);
    while (seen == NOTHING);
    if (seen == PREFIX) {
      before += aggregates[p];
      break;
    }
    before += aggregates[p]; //~ race
  }
  aggregates[b] = before + own; //~ race
  State(states[b]).store(PREFIX, cuda::memory_order_release);
  out[b] = before;
}
