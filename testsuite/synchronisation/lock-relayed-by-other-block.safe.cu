//pass
//--arch=sm_80 --blockDim=64 --gridDim=2
// Each block has a lock of its own.
__global__ void k(int *lock, int *x) {
  if (threadIdx.x % 32) return;
  lock += blockIdx.x;
  while (atomicCAS(lock, 0, 1) != 0) {}
  __threadfence_block();
  x[blockIdx.x] += 1;
  __threadfence_block();
  asm volatile("st.relaxed.gpu.global.s32 [%0], 0;" :: "l"(lock) : "memory");
}
