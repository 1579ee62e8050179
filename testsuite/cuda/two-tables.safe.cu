//pass
//--blockDim=2 --gridDim=1

// Two tables with one name are two tables.
#define REST 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17
__device__ int up(unsigned at) { static const int table[] = {0, 1, REST}; return table[at]; }
__device__ int down(unsigned at) { static const int table[] = {0, 1, REST}; return table[at]; }

__global__ void compare(int *out) {
  if (up(threadIdx.x) != down(threadIdx.x)) out[0] = threadIdx.x;
}
