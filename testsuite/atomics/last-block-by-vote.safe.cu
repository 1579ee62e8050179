//pass
//

// The barrier's vote tells the whole block that its first thread drew the last ticket.
__device__ unsigned finished = 0;

__global__ void collect(int *parts, int *copy) {
  parts[blockIdx.x * 64 + threadIdx.x] = 1;
  __threadfence();
  __syncthreads();
  bool is_last = false;
  if (threadIdx.x == 0) {
    __threadfence();
    is_last = atomicAdd(&finished, 1) == gridDim.x - 1;
    __threadfence();
  }
  if (__syncthreads_or(is_last)) copy[blockIdx.x * 64 + threadIdx.x] = parts[threadIdx.x];
}

void run(int *parts, int *copy) { collect<<<2, 64>>>(parts, copy); }
