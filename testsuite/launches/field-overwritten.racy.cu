//xfail:NOT_ALL_VERIFIED

// The two plans may be one.
__global__ void fold(int *a) {
  a[threadIdx.x % 32] = threadIdx.x; //~ race
}
struct Plan { int threads; };
void run(int *a, Plan *plan, Plan *other) {
  plan->threads = 32;
  other->threads = 64;
  fold<<<1, plan->threads>>>(a);
}
