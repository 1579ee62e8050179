//xfail:race
//
// The graph node has 256 threads a block, but blocks are only 128 cells apart.
#include <cuda_runtime.h>

__global__ void fill(float *out) { out[blockIdx.x * 128 + threadIdx.x] = threadIdx.x; } //~ race

void record(cudaGraph_t graph, float *out) {
  void *args[] = {&out};
  cudaKernelNodeParams node = {};
  node.func = reinterpret_cast<void *>(fill);
  node.gridDim = dim3(8);
  node.blockDim = dim3(256);
  node.kernelParams = args;
  cudaGraphNode_t handle;
  cudaGraphAddKernelNode(&handle, graph, nullptr, 0, &node);
}
