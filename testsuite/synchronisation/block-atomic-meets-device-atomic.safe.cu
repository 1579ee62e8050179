//pass
//--blockDim=32 --gridDim=2
// Both atomics must have a scope that holds both threads.
__global__ void k(int *g) {
  if (blockIdx.x == 0) atomicAdd(g, 1);
  else atomicAdd_system(g, 1);
}
