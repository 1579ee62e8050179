//xfail:race
//--blockDim=64 --gridDim=2

// nvcc takes `__device__` before a local `__shared__`.
__global__ void fill() {
  __device__ __shared__ int tile[64];
  tile[threadIdx.x / 2] = threadIdx.x; //~ race
}
