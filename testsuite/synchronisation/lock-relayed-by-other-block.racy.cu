//xfail:NOT_ALL_VERIFIED
//--arch=sm_80 --blockDim=64 --gridDim=2
// A holder from another block comes between two of one block, and passes nothing on.
__global__ void k(int *lock, int *x) {
  if (threadIdx.x % 32) return;
  while (atomicCAS(lock, 0, 1) != 0) {}
  __threadfence_block();
  x[blockIdx.x] += 1; //~ race
  __threadfence_block();
  asm volatile("st.relaxed.gpu.global.s32 [%0], 0;" :: "l"(lock) : "memory");
}
