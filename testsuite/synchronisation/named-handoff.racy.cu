//xfail:race
//--arch=sm_80 --blockDim=64 --gridDim=2
// bar.arrive orders only earlier accesses, and the consumer reads after it, so the read meets the refill of step i + 2.
enum { FULL = 1, EMPTY = 3 };
__device__ void meet(int id) { asm volatile("bar.sync %0, 64;" ::"r"(id) : "memory"); }
__device__ void post(int id) { asm volatile("bar.arrive %0, 64;" ::"r"(id) : "memory"); }

__global__ void stream(const float *in, float *out, int steps) {
  __shared__ float slots[2][32];
  unsigned lane = threadIdx.x % 32;
  if (threadIdx.x < 32) {
    for (int i = 0; i < steps; i++) {
      if (i >= 2) meet(EMPTY + i % 2);
      slots[i % 2][lane] = in[(size_t)i * 32 + lane]; //~ race
      post(FULL + i % 2);
    }
  } else {
    float sum = 0;
    for (int i = 0; i < steps; i++) {
      meet(FULL + i % 2);
      if (i < steps - 2) post(EMPTY + i % 2);
      sum += slots[i % 2][31 - lane]; //~ race
    }
    out[blockIdx.x * 32 + lane] = sum;
  }
}
