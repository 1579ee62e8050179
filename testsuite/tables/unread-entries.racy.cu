//xfail:race
//--blockDim=4 --gridDim=1
// Two entries use up both values. That says nothing of the entries that threads 2 and 3 do not read.
__global__ void place(const int *order, int *out) {
  __requires(__injective(order) && __bounded(order, 0, 2));
  int t = threadIdx.x;
  int at = t < 2 ? order[t] : 2;
  out[at] = t; //~ race
}
