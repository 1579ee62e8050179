//pass
//--instances=launch<32> --instances=mirror<float,64> --instances=of_another_file<int>

// Nothing instantiates the launcher, and the dispatch needs a missing header.
#include <framework/dispatch.h>

template <int N> __global__ void fold(int *a) { a[threadIdx.x % 32] = N; }
template <int N> void launch(int *a) { fold<N><<<1, N>>>(a); }

template <class T, int N> __global__ void mirror(T *a) {
  if (threadIdx.x < N && threadIdx.y + threadIdx.z + blockIdx.x + blockIdx.y + blockIdx.z == 0)
    a[N - 1 - threadIdx.x] = 1;
}
void run(void *a) { DISPATCH_TYPES(T, mirror<T, 64><<<1, 64>>>((T *)a)); }
