//pass

// Only the launch with one thread is given the total.
__global__ void step(int *a, int *total) {
  if (total) *total = a[threadIdx.x];
}
void run(int *a, int *total) {
  if (!total) step<<<1, 64>>>(a, total);
  step<<<1, 1>>>(a, total);
}
