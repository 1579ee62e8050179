//xfail:race

// A loop that counts to a bound keeps no value of it from a launch.
#include <vector>

#define FOLD(name) __global__ void name(int *a, int n) { if (n == 40) a[0] = threadIdx.x; }
FOLD(after_loop) //~ race
FOLD(after_nest) //~ race
FOLD(after_search) //~ race
FOLD(after_vector) //~ race
FOLD(inside_loop) //~ race
FOLD(given_counter) //~ race
FOLD(given_repetition) //~ race

int main(int, char **argv) {
  const int n = atoi(argv[1]), repeat = atoi(argv[2]);
  int *a, *host = (int *)malloc(4 * n);
  cudaMalloc(&a, 4);
  for (int i = 0; i < n; i++) host[i] = 0;
  after_loop<<<1, 32>>>(a, n);
  if (repeat > 2)
    for (size_t i = 0; i < n; i += 2)
      for (int j = n - 1; j >= 0; j--) host[j] += i;
  after_nest<<<1, 32>>>(a, n);
  for (int i = 0; i < n; i++)
    if (host[i] < 0) break;
  after_search<<<1, 32>>>(a, n);
  std::vector<float> values(n);
  for (int i = 0; i < n; i++)
    do values[i] += 0.5f; while (values[i] < 2);
  after_vector<<<1, 32>>>(a, n);
  for (int i = 0; i < n; i++) inside_loop<<<1, 32>>>(a, n);
  for (int i = 0; i < 41; i++) given_counter<<<1, 32>>>(a, i);
  for (int i = 0; i < repeat; i++) given_repetition<<<1, 32>>>(a, i);
}
