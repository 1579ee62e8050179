//xfail:race
//--arch=sm_90a --blockDim=128 --gridDim=1

__device__ unsigned address(const void *p) { return (unsigned)__cvta_generic_to_shared(p); }

// The descriptors are moved on to the stage that is stored to.
__device__ unsigned long long describe(const void *p) {
  union {
    unsigned long long all;
    struct { unsigned short start : 14, : 2, leading : 14, : 2, stride : 14, : 2, : 14, swizzle : 2; } field;
  } descriptor = {0};
  descriptor.field.start = address(p) >> 4;
  descriptor.field.stride = 1024 >> 4;
  descriptor.field.swizzle = 1;
  return descriptor.all;
}

__global__ void multiply(float4 *out) {
  __shared__ __align__(1024) uint4 stages[2][512];
  unsigned long long matrix = describe(stages) + 512;
  float4 d = {0, 0, 0, 0};
  asm volatile("wgmma.fence.sync.aligned;");
  for (int k = 0; k < 4; k++, matrix += 2)
    asm volatile("wgmma.mma_async.sync.aligned.m64n8k16.f32.f16.f16 {%0, %1, %2, %3}, %4, %4, 1, 1, 1, 0, 0;" //~ race
                 : "+f"(d.x), "+f"(d.y), "+f"(d.z), "+f"(d.w) : "l"(matrix));
  asm volatile("wgmma.commit_group.sync.aligned;");
  stages[1][threadIdx.x] = make_uint4(0, 0, 0, 0); //~ race
  asm volatile("wgmma.wait_group.sync.aligned 0;");
  out[threadIdx.x] = d;
}
