//xfail:NOT_ALL_VERIFIED

// The count of groups is too long a term to keep, so it may be anything.
#define STEP n = (n ^ 5) / 3 + m;
#define EIGHT STEP STEP STEP STEP STEP STEP STEP STEP

__global__ void mark(int *a) {
  if (blockIdx.x < 2) a[threadIdx.x] = blockIdx.x; //~ race
}

void run(int *a, unsigned n, unsigned m, int rows, int columns) {
  EIGHT EIGHT EIGHT EIGHT EIGHT EIGHT EIGHT EIGHT
  mark<<<n, rows * columns>>>(a);
}
