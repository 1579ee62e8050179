//xfail:race
//--blockDim=64 --gridDim=4
// The last entry lies beyond the length.
__global__ void scatter(const unsigned *order, int *out) {
  __requires(__injective(order, 255));
  out[order[blockIdx.x * blockDim.x + threadIdx.x]] = threadIdx.x; //~ race
}
