//xfail:race

// Up to 256 elements make one group.
#include <math.h>

__global__ void mark(int *a) { a[threadIdx.x] = blockIdx.x; } //~ race

void run(int *a, int n) {
  if (n <= 257) mark<<<ceil(n / 256.0), 256>>>(a);
  mark<<<ceilf((float)200 / 256), 256>>>(a);
}
