//xfail:race
//--blockDim=* --gridDim=1

// A sorting network for a group of any power of two. The lower thread of each pair swaps it.
__global__ void sort(int size) {
  extern __shared__ int keys[];
  __requires(size == blockDim.x && size <= 32);
  int t = threadIdx.x;
  for (int run = 2; run <= size; run *= 2)
    for (int gap = run / 2; gap > 0; gap /= 2) {
      if ((t ^ gap) > t || run == 32) keys[t ^ gap] = keys[t]; //~ race
      __syncthreads();
    }
}
