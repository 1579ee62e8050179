//pass

// Each launch has 32 threads.
__global__ void fold(int *a) {
  a[threadIdx.x % 32] = threadIdx.x;
}
struct Plan { int threads; };
void run(int *a, Plan *plan, Plan *other) {
  plan->threads = 32;
  int unused = 64;
  fold<<<1, plan->threads>>>(a);
}
