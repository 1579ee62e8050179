//pass
//--blockDim=64 --gridDim=4
// The fact covers every entry that is read.
__global__ void scatter(const unsigned *order, int *out) {
  __requires(__injective(order, 256));
  out[order[blockIdx.x * blockDim.x + threadIdx.x]] = threadIdx.x;
}
