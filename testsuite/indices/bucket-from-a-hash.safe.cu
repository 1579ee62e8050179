//pass
//--blockDim=2 --gridDim=1

// Of a long hash only the range of its last bits is known, which fits a thread's row.
#define FOUR(step) step step step step
__global__ void count(int *rows, const unsigned *keys) {
  unsigned hash = keys[threadIdx.x];
  FOUR(FOUR(hash ^= hash << 13; hash ^= hash >> 17;))
  rows[threadIdx.x * 4 + (hash & 3)] = 1;
}
