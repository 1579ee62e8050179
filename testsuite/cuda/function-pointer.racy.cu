//xfail:race
//--blockDim=64 --gridDim=1

// Each function that a pointer may name is inlined.
__device__ int own(int id) { return id; }
__device__ int mirrored(int id) { return id / 2; }

__global__ void dispatch(int *out, bool flip) {
  int (*place)(int) = flip ? mirrored : own;
  out[place(threadIdx.x)] = threadIdx.x; //~ race
}
