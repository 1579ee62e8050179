//xfail:race
//--blockDim=64 --gridDim=1

// A load or a store with a cache hint is a plain access.
__global__ void copy(float4 *a) {
  float4 v = __ldcs(a + threadIdx.x + 1); //~ race
  __stcs(a + threadIdx.x, v); //~ race
}
