//xfail:race
//--blockDim=1 --gridDim=4 --arch=sm_90
// Blocks 0 and 2 are in different clusters, and add to one cell at cluster scope.
__global__ void __cluster_dims__(2, 1, 1) count(int *cells) {
  asm volatile("red.relaxed.cluster.global.add.u32 [%0], 1;" ::"l"(cells + blockIdx.x % 2) : "memory"); //~ race
}
