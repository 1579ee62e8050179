//xfail:race

// A launch keeps its sizes while its arguments make another.
__global__ void inner(int *a) { a[threadIdx.x] = 0; }
__global__ void outer(int *a) { a[0] = threadIdx.x; } //~ race

static int *prepare(int *a) {
  inner<<<1, 1>>>(a);
  return a;
}

void run(int *a) { outer<<<1, 64>>>(prepare(a)); }
