//xfail:race

// In a whole program, every call that leads to a launch counts.
__global__ void fill(int *a, int n) { a[blockIdx.x * n + threadIdx.x] = threadIdx.x; } //~ race

void run(int *a, int threads) { fill<<<dim3(4), dim3(threads)>>>(a, 128); }

int main() {
  int *a;
  cudaMalloc(&a, 4096);
  int sizes[] = {32, 64, 256};
  for (int i = 0; i < 3; i++) run(a, sizes[i]);
}
