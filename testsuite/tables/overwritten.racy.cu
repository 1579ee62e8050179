//xfail:race
//--blockDim=64 --gridDim=1
// The fact is about the first contents, and those are gone.
__global__ void consume(int *order, int *out) {
  __requires(__injective(order));
  int t = threadIdx.x, at = order[t];
  order[t] = 0;
  __syncthreads();
  out[at - at + order[63 - t]] = t; //~ race
}
