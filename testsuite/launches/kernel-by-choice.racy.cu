//xfail:race

// The launch has 64 threads.
__global__ void fold(int *a) {
  a[threadIdx.x % 32] = threadIdx.x; //~ race
}
__global__ void idle(int *) {}
__global__ void rest(int *) {}
void run(int *a, int mode) {
  void (*kernel)(int *) = idle;
  if (mode == 1) kernel = fold;
  if (mode == 2) kernel = rest;
  kernel<<<1, 64>>>(a);
}
