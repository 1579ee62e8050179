//xfail:race

// Many threads are given the total.
__global__ void step(int *a, int *total) {
  if (total) *total = a[threadIdx.x]; //~ race
}
void run(int *a, int *total) {
  if (total) step<<<1, 64>>>(a, total);
  step<<<1, 1>>>(a, total);
}
