//xfail:race
//--arch=sm_80 --blockDim=64 --gridDim=4
// Fences of block scope are not morally strong between blocks, so an unlock does not synchronise with another block's lock.
__global__ void best(const float *scores, int *lock, float *top, unsigned *owner) {
  if (threadIdx.x != 0) return;
  float score = scores[blockIdx.x];
  while (atomicCAS(lock, 0, 1) != 0) {}
  __threadfence_block();
  *top = fmaxf(*top, score); //~ race
  if (*top == score) *owner = blockIdx.x; //~ race
  __threadfence_block();
  atomicExch(lock, 0);
}
