//pass
//--blockDim=64 --gridDim=1

// So may each pointer of a table.
__device__ int left[65], right[65];
__device__ int *sides[2] = {left, right};
__global__ void shift(bool which) {
  __requires(which);
  int v = right[threadIdx.x + 1];
  __syncthreads();
  sides[which][threadIdx.x] = v;
}
