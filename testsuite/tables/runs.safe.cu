//pass
//--blockDim=64 --gridDim=4 --requires=__disjoint(start,size)
// Each thread stays within its own run.
__global__ void label(const long *start, const int *size, int *run_of) {
  int run = blockIdx.x * blockDim.x + threadIdx.x;
  for (int j = 0; j < size[run]; j++) run_of[start[run] + j] = run;
}
