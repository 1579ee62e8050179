//xfail:race

// The user may set each of these to 40.
#include <string.h>
#include <unistd.h>

#define FOLD(name) __global__ void name(int *a, int n) { if (n == 40) a[0] = threadIdx.x; }
FOLD(plain) //~ race
FOLD(tested) //~ race
FOLD(field) //~ race

struct Options { int verbose, size; };

static void parse(int argc, char **argv, Options *options) {
  for (int letter; (letter = getopt(argc, argv, "vs:")) != -1;) {
    switch (letter) {
      case 'v': options->verbose = 1; break;
      case 's': options->size = atoi(optarg); break;
    }
  }
}

int main(int argc, char **argv) {
  int *a, n = 1, m = 2;
  for (int i = 1; i < argc; i++) {
    if (!strcmp(argv[i], "-n")) {
      n = strtol(argv[++i], nullptr, 10);
    } else if (!strcmp(argv[i], "-m")) {
      m = atoi(argv[++i]);
      if (m > 40) return 1;
    }
  }
  Options options = {0, 8};
  parse(argc, argv, &options);
  cudaMalloc(&a, 4);
  plain<<<1, 32>>>(a, n);
  tested<<<1, 32>>>(a, m);
  field<<<1, 32>>>(a, options.size);
}
