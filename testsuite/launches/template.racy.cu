//xfail:race

// Each instance of a template has its own launches.
template <int Width> __global__ void wrap(int *a) { a[threadIdx.x % Width] = threadIdx.x; } //~ race

void run(int *a) {
  wrap<32><<<1, 32>>>(a);
  wrap<64><<<1, 128>>>(a);
}
