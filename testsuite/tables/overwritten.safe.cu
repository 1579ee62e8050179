//pass
//--blockDim=64 --gridDim=1
// Each thread reads its entry before it clears it.
__global__ void consume(int *order, int *out) {
  __requires(__injective(order));
  int t = threadIdx.x, at = order[t];
  order[t] = 0;
  __syncthreads();
  out[at] = t;
}
