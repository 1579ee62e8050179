//xfail:race
//--instances=launch<64>

// The named instance of the launcher has 64 threads.
template <int N> __global__ void fold(int *a) { a[threadIdx.x % 32] = threadIdx.x; } //~ race
template <int N> void launch(int *a) { fold<N><<<1, N>>>(a); }
