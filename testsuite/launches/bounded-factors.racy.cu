//xfail:race
//--strict

// The bounds on the factors of a size bound the size.
__global__ void fill(int *a) { a[blockIdx.x * 32 + threadIdx.x] = threadIdx.x; } //~ race

void run(int *a, int rows, int columns) {
  if (rows > 0 && columns > 0 && rows <= 4 && columns <= 9) fill<<<4, rows * columns>>>(a);
}
