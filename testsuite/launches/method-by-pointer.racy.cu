//xfail:NOT_ALL_VERIFIED

// The second launch is made through a pointer to a member.
__global__ void fold(int *a) {
  a[threadIdx.x % 32] = threadIdx.x; //~ race
}
struct Runner {
  void go(int *a, int n) { fold<<<1, n>>>(a); }
};
int main() {
  Runner runner;
  int *a;
  cudaMalloc(&a, 128);
  runner.go(a, 32);
  auto method = &Runner::go;
  (runner.*method)(a, 64);
}
