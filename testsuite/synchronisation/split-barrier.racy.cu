//xfail:race
//--arch=sm_80 --blockDim=128 --gridDim=2
// The store lies between arrive and wait, where nothing orders it before the read that a neighbour makes after its own wait.
#include <cuda/barrier>

__global__ void relax(const float *weights, float *cells, int steps) {
  __shared__ float rows[2][128];
  __shared__ cuda::barrier<cuda::thread_scope_block> bar;
  unsigned t = threadIdx.x;
  if (t == 0) init(&bar, 128);
  __syncthreads();
  float v = cells[blockIdx.x * 128 + t];
  for (int i = 0; i < steps; i++) {
    auto token = bar.arrive();
    rows[i % 2][t] = v; //~ race
    float w = weights[i];
    bar.wait(static_cast<decltype(token) &&>(token));
    v += w * rows[i % 2][(t + 1) % 128]; //~ race
  }
  cells[blockIdx.x * 128 + t] = v;
}
