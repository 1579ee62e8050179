//xfail:race

// The user may give 64 in each of these ways.
#include <iostream>
#include <string>

#define FOLD(name) __global__ void name(int *a) { a[threadIdx.x % 32] = threadIdx.x; }
#define RUN(name, n) if (n == 64) name<<<1, n>>>(a)
FOLD(parsed) //~ race
FOLD(converted) //~ race
FOLD(scanned) //~ race
FOLD(streamed) //~ race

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
