//pass
//--blockDim=64 --gridDim=4
// Any number of entries may say that there is no place.
__global__ void scatter(const long long *slot, int *out) {
  __requires(__injective_or_negative(slot));
  long long at = slot[blockIdx.x * blockDim.x + threadIdx.x];
  if (at < 0) return;
  out[at] = threadIdx.x;
}
