//xfail:NOT_ALL_VERIFIED
//--blockDim=64 --gridDim=1

// A pointer that is changed as an integer is no longer the host's.
struct Holder { int *data; size_t used; };

__global__ void bump(Holder *holder) {
  int *first = holder->data;
  __syncthreads();
  if (threadIdx.x == 0) *(size_t *)&holder->data += 4;
  __syncthreads();
  holder->data[threadIdx.x] = 1; //~ unsupported
  first[threadIdx.x] = 2; //~ unsupported
}
