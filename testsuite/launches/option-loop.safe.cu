//pass

// An option keeps its default, or has a value that the loop lets through.
#include <string.h>

__global__ void tested(int *a, int n) { if (n == 40) a[0] = threadIdx.x; }

int main(int argc, char **argv) {
  int *a, n = 64;
  for (int i = 1; i < argc; i++) {
    if (!strcmp(argv[i], "-n")) {
      n = atoi(argv[++i]);
      if (n > 39) return 1;
    }
  }
  cudaMalloc(&a, 4);
  tested<<<1, 32>>>(a, n);
}
