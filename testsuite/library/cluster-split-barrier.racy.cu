//xfail:race
//--arch=sm_90 --blockDim=32 --gridDim=2
// The store comes between the arrival and the wait.
#include <cooperative_groups.h>
namespace cg = cooperative_groups;

__global__ void __cluster_dims__(2, 1, 1) exchange(int *out) {
  __shared__ int row[32];
  cg::cluster_group cluster = cg::this_cluster();
  auto token = cluster.barrier_arrive();
  row[threadIdx.x] = blockIdx.x; //~ race
  cluster.barrier_wait(static_cast<decltype(token) &&>(token));
  out[blockIdx.x * 32 + threadIdx.x] = cluster.map_shared_rank(row, cluster.block_rank() ^ 1)[threadIdx.x]; //~ race
  cluster.sync();
}
