//xfail:race
//--arch=sm_90 --blockDim=64 --gridDim=4
// __syncthreads does not wait for the peer block, whose read of this row is unordered with the next step's store.
#include <cooperative_groups.h>

__global__ void __cluster_dims__(2, 1, 1) exchange(float *cells, int steps) {
  __shared__ float row[64];
  cooperative_groups::cluster_group cluster = cooperative_groups::this_cluster();
  const float *peer = cluster.map_shared_rank(&row[0], cluster.block_rank() ^ 1);
  float v = cells[blockIdx.x * 64 + threadIdx.x];
  for (int i = 0; i < steps; i++) {
    row[threadIdx.x] = v; //~ race
    cluster.sync();
    v += peer[threadIdx.x]; //~ race
    __syncthreads();
  }
  cluster.sync();
  cells[blockIdx.x * 64 + threadIdx.x] = v;
}
