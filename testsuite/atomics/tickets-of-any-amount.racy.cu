//xfail:race
//--blockDim=64 --gridDim=2

// Each thread reserves as many places as it needs, but one with none writes too.
__global__ void expand(int *out, int *total, const int *needs) {
  int count = needs[blockIdx.x * 64 + threadIdx.x] & 7;
  int first = atomicAdd(total, count);
  for (int at = 0; at < count || at == 0; at++) out[first + at] = 1; //~ race
}
