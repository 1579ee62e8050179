//xfail:race
//--blockDim=64 --gridDim=1

// The lower field lacks a bit.
__global__ void transpose(int *out) {
  unsigned index;
  asm("{ .reg .u32 r<3>; mov.u32 r0, %%tid.x; bfe.u32 r1, r0, 0, 2; shr.u32 r2, r0, 3;"
      "shl.b32 r1, r1, 3; add.u32 %0, r1, r2; }" : "=r"(index));
  out[index] = threadIdx.x; //~ race
}
