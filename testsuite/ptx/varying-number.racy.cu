//xfail:unsupported
//--blockDim=64 --gridDim=1

// The second warp uses barrier 0, which the first may already have reached.
__global__ void teams() {
  asm volatile("bar.sync %0, 32;" ::"r"(1 - threadIdx.x / 32)); //~ unsupported
  __syncthreads();
}
