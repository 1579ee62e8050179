//xfail:race
//
// The launch with blanks in its brackets has too many threads.
template <int N> __global__ void k(int *a) { a[threadIdx.x % N] = threadIdx.x; } //~ race
template <class T> struct Size { static const int threads = 128; };
void run(int *a) { k<64> << <1, (Size<Size<Size<int> > >::threads) >> > (a); }
