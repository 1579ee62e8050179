//xfail:barrier-divergence
//--blockDim=64 --gridDim=1

// A barrier in a function is another barrier at each call.
__device__ void meet() { __syncthreads(); } //~ barrier-divergence

__global__ void two_calls() {
  if (threadIdx.x < 32) meet();
  else meet();
}
