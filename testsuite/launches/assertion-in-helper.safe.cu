//pass

// The second call is no assertion on the arguments, though it has the same place as the first.
__device__ void positive(int v) { assert(v > 0); }

__global__ void fill(int *a, int n) {
  positive(n);
  positive(1);
  a[threadIdx.x] = n;
}
