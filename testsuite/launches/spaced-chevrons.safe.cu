//pass
//
// nvcc allows blanks inside the brackets of a launch.
template <int N> __global__ void k(int *a) { a[threadIdx.x % N] = threadIdx.x; }
template <class T> struct Size { static const int threads = 64; };
void run(int *a) { k<64> << <1, (Size<Size<Size<int> > >::threads) >> > (a); }
