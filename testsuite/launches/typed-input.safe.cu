//pass

// Whatever the user gives, a launch has at most 32 threads.
#include <iostream>
#include <string>

#define FOLD(name) __global__ void name(int *a) { a[threadIdx.x % 32] = threadIdx.x; }
#define RUN(name, n) if (n <= 32 && n > 0) name<<<1, n>>>(a)
FOLD(parsed)
FOLD(converted)
FOLD(scanned)
FOLD(streamed)

int main(int, char **argv) {
  int *a, third, fourth;
  cudaMalloc(&a, 128);
  const int first = strtol(argv[1], nullptr, 10), second = std::stoi(argv[2]);
  scanf("%d", &third);
  std::cin >> fourth;
  RUN(parsed, first);
  RUN(converted, second);
  RUN(scanned, third);
  RUN(streamed, fourth);
}
