//xfail:race
//--strict

// A bound may hold the commas of a template.
template <int A, int B> struct Tile { static constexpr int size = A * B; };

__global__ void __launch_bounds__(Tile<8, 16>::size, 2) fill(int *a) { a[threadIdx.x % 64] = threadIdx.x; } //~ race
