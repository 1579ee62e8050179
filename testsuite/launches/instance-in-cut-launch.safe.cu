//pass

// The launches need a missing header, and still name their instances.
#include <tensorflow/core/op_kernel.h>

template <int N> __global__ void mirror(float *a) {
  __shared__ float cell[N];
  const bool takes_part = threadIdx.x < N && threadIdx.y + threadIdx.z == 0;
  if (takes_part) cell[threadIdx.x] = a[threadIdx.x];
  __syncthreads();
  if (takes_part) atomicAdd(a + N, cell[N - 1 - threadIdx.x]);
}

template <int N> void launch(float *a, bool wide) {
  if (wide) mirror<2 * N><<<1, 2 * N, 0, tensorflow::stream()>>>(a);
  else mirror<N><<<1, N, 0, tensorflow::stream()>>>(a);
}

void run(float *a, bool wide) { launch<32>(a, wide); }
