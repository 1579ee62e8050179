//pass

// A counter is at least its first value, and a launch in a loop needs a first turn.
#define FOLD(name) __global__ void name(int *a, int n) { if (n == 40) a[0] = threadIdx.x; }
FOLD(inside_loop)
FOLD(from_above)
FOLD(to_below)

int main(int, char **argv) {
  const int n = atoi(argv[1]);
  int *a;
  cudaMalloc(&a, 4);
  for (int i = 40; i < n; i++) inside_loop<<<1, 32>>>(a, n);
  for (int i = 41; i < n; i++) from_above<<<1, 32>>>(a, i);
  for (int i = 0; i < 40; i++) to_below<<<1, 32>>>(a, i);
}
