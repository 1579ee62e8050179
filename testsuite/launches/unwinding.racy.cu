//xfail:NOT_ALL_VERIFIED

// A destructor also runs when an exception passes.
__global__ void finish(int *a) { a[0] = threadIdx.x; } //~ race

struct Guard {
  int *a, threads;
  ~Guard() { finish<<<1, threads>>>(a); }
};

void may_throw();

void run(int *a) {
  Guard guard{a, 64};
  may_throw();
  guard.threads = 1;
}
