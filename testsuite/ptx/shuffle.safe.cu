//pass
//--blockDim=64 --gridDim=1

// Every lane gets its warp's first id.
__global__ void spread(int *out) {
  unsigned first;
  asm volatile("shfl.sync.idx.b32 %0, %1, 0, 31, -1;" : "=r"(first) : "r"(threadIdx.x));
  out[first + threadIdx.x % 32] = threadIdx.x;
}
