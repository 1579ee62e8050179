//pass

// Each launch has 32 threads.
__global__ void fold(int *a) {
  a[threadIdx.x % 32] = threadIdx.x;
}
template <class F> static void timed(F body) { body(); }
void run(int *a) {
  int n = 32;
  timed([&] { fold<<<1, n>>>(a); });
}
