//xfail:unsupported
//--arch=sm_90a --blockDim=128 --gridDim=1

// The descriptor could name any part of shared memory.
__global__ void multiply(unsigned long long descriptor) {
  float4 d = {0, 0, 0, 0};
  asm volatile("wgmma.mma_async.sync.aligned.m64n8k16.f32.f16.f16 {%0, %1, %2, %3}, %4, %4, 1, 1, 1, 0, 0;" //~ unsupported
               : "+f"(d.x), "+f"(d.y), "+f"(d.z), "+f"(d.w) : "l"(descriptor));
}
