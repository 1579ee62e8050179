//xfail:race
//--blockDim=64 --gridDim=1

// That cache does not even see the thread's own write.
__global__ void again(int *a, int *out) {
  a[threadIdx.x] = 7;
  int v;
  asm("ld.global.nc.u32 %0, [%1];" : "=r"(v) : "l"(a + threadIdx.x + 0)); //~ race
  out[threadIdx.x] = v;
}
