//xfail:race
//--blockDim=64 --gridDim=1

// An argument may be any function that the kernel compares it with.
__device__ int own(int id) { return id; }
__device__ int other(int id) { return 0; }

__global__ void dispatch(int *out, int (*place)(int)) {
  __requires(place == own || place == other);
  out[place(threadIdx.x)] = threadIdx.x; //~ race
}
