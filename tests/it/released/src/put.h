__device__ void put(int *a) { a[0] = threadIdx.x; }
