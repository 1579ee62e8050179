//xfail:NOT_ALL_VERIFIED
//--blockDim=2 --gridDim=1

// A long table of floats is a function of the index. Two with one name are two functions.
#define REST 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17
__device__ int up(unsigned at) { static const float table[] = {0, 1, REST}; return table[at]; }
__device__ int down(unsigned at) { static const float table[] = {1, 0, REST}; return table[at]; }

__global__ void compare(int *out) {
  if (up(threadIdx.x) != down(threadIdx.x)) out[0] = threadIdx.x; //~ race
}
