//xfail:race
//--blockDim=64 --gridDim=1

// A surface is read through a cache that is not coherent.
__global__ void swap(cudaSurfaceObject_t first, cudaSurfaceObject_t second, int *out) {
  surf1Dwrite(7, first, 4 * threadIdx.x);
  __syncthreads();
  out[threadIdx.x] = surf1Dread<int>(first, 4 * (threadIdx.x ^ 1)); //~ race
}
