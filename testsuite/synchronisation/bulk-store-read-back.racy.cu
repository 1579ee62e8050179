//xfail:race
//--arch=sm_90 --blockDim=1 --gridDim=1
// The wait frees the source, and says nothing of the destination.
__device__ unsigned address(const void *p) { return (unsigned)__cvta_generic_to_shared(p); }
__global__ void store(int *out, int *seen) {
  __shared__ __align__(16) int tile[4];
  asm volatile("cp.async.bulk.global.shared::cta.bulk_group [%0], [%1], 16;" ::"l"(out), "r"(address(tile))); //~ race
  asm volatile("cp.async.bulk.commit_group;");
  asm volatile("cp.async.bulk.wait_group.read 0;");
  *seen = out[0]; //~ race
}
