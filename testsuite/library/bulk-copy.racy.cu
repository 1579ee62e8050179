//xfail:race
//--arch=sm_90 --blockDim=64 --gridDim=1
// The read comes before the wait.
#include <cuda/barrier>
namespace bulk = cuda::device::experimental;

__global__ void load(const int *in, int *out) {
  __shared__ alignas(16) int tile[64];
  __shared__ cuda::barrier<cuda::thread_scope_block> full;
  if (threadIdx.x == 0) {
    init(&full, blockDim.x);
    bulk::fence_proxy_async_shared_cta();
  }
  __syncthreads();
  decltype(full)::arrival_token token;
  if (threadIdx.x == 0) {
    bulk::cp_async_bulk_global_to_shared(tile, in, sizeof tile, full); //~ race
    token = cuda::device::barrier_arrive_tx(full, 1, sizeof tile);
  } else {
    token = full.arrive();
  }
  out[threadIdx.x] = tile[threadIdx.x]; //~ race
  full.wait(std::move(token));
}
