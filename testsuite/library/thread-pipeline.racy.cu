//xfail:race
//--blockDim=64 --gridDim=1
// The first wait leaves the second batch running.
#include <cuda/pipeline>

__global__ void stage(const int *in, int *out) {
  __shared__ int first[64], second[64];
  auto pipe = cuda::make_pipeline();
  cuda::memcpy_async(&first[threadIdx.x], &in[threadIdx.x], sizeof(int), pipe);
  pipe.producer_commit();
  cuda::memcpy_async(&second[threadIdx.x], &in[64 + threadIdx.x], cuda::aligned_size_t<4>(4), pipe); //~ race
  pipe.producer_commit();
  pipe.consumer_wait();
  out[threadIdx.x] = second[threadIdx.x]; //~ race
  pipe.consumer_release();
  pipe.consumer_wait();
}
