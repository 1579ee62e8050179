//xfail:race
//--blockDim=32 --gridDim=2
// Both atomics must have a scope that holds both threads.
__global__ void k(int *g) {
  if (blockIdx.x == 0) atomicAdd(g, 1); //~ race
  else atomicAdd_block(g, 1); //~ race
}
