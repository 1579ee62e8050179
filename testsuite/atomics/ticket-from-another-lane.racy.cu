//xfail:race
//--blockDim=32 --gridDim=1

// Two lanes use one ticket.
__global__ void swap(int *out, int *total) {
  int ticket = atomicAdd(total, 1);
  out[__shfl_sync(~0u, ticket, threadIdx.x | 1)] = 1; //~ race
}
