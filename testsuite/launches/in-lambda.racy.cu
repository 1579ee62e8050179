//xfail:race

// The launch has 64 threads.
__global__ void fold(int *a) {
  a[threadIdx.x % 32] = threadIdx.x; //~ race
}
template <class F> static void timed(F body) { body(); }
void run(int *a) {
  int n = 64;
  timed([&] { fold<<<1, n>>>(a); });
}
