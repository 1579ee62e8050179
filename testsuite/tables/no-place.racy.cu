//xfail:race
//--blockDim=64 --gridDim=4
// Those that say so all store in one place.
__global__ void scatter(const long long *slot, int *out) {
  __requires(__injective_or_negative(slot));
  long long at = slot[blockIdx.x * blockDim.x + threadIdx.x];
  if (at < -1) return;
  out[at] = threadIdx.x; //~ race
}
