//pass
//--blockDim=64 --gridDim=2

// Each thread reserves as many places as it needs.
__global__ void expand(int *out, int *total, const int *needs) {
  int count = needs[blockIdx.x * 64 + threadIdx.x] & 7;
  int first = atomicAdd(total, count);
  for (int at = 0; at < count; at++) out[first + at] = 1;
}
