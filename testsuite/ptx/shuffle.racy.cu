//xfail:race
//--blockDim=64 --gridDim=1

// Every lane gets that of its half of the warp.
__global__ void spread(int *out) {
  unsigned first;
  asm volatile("shfl.sync.idx.b32 %0, %1, 0, 0x101f, -1;" : "=r"(first) : "r"(threadIdx.x));
  out[first + threadIdx.x % 32] = threadIdx.x; //~ race
}
