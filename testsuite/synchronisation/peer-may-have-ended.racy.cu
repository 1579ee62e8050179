//xfail:invalid-access
//--arch=sm_90 --blockDim=2 --gridDim=2
// The peer may have ended.
#include <cooperative_groups.h>
__global__ void __cluster_dims__(2, 1, 1) peek(int *out) {
  __shared__ int row[2];
  cooperative_groups::cluster_group cluster = cooperative_groups::this_cluster();
  int *peer = cluster.map_shared_rank(&row[0], cluster.block_rank() ^ 1);
  cluster.sync();
  peer[threadIdx.x] = 1; //~ invalid-access
}
