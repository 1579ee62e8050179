//xfail:race
//--blockDim=64 --gridDim=1

// nvcc takes a special register with a single `%`.
__global__ void lanes(int *a) {
  unsigned lane;
  asm("mov.u32 %0, %laneid;" : "=r"(lane));
  a[lane] = threadIdx.x; //~ race
}
