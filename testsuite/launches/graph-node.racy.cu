//xfail:race

// The launch has 64 threads.
__global__ void fold(int *a) {
  a[threadIdx.x % 32] = threadIdx.x; //~ race
}
void run(cudaGraph_t graph, int *a) {
  void *arguments[] = {&a};
  cudaKernelNodeParams parameters = {};
  parameters.func = (void *)fold;
  parameters.gridDim = dim3(1);
  parameters.blockDim = dim3(64);
  parameters.kernelParams = arguments;
  cudaGraphNode_t node;
  cudaGraphAddKernelNode(&node, graph, nullptr, 0, &parameters);
}
