//pass
//--blockDim=4 --gridDim=1
// Only the two threads that read an entry store.
__global__ void place(const int *order, int *out) {
  __requires(__injective(order) && __bounded(order, 0, 2));
  int t = threadIdx.x;
  int at = t < 2 ? order[t] : t;
  out[at] = t;
}
