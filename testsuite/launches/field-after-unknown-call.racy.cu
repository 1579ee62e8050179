//xfail:NOT_ALL_VERIFIED

// The field may still hold the first argument.
__global__ void shift(int *out, const int *in) {
  out[threadIdx.x] = in[threadIdx.x + 1]; //~ race
}
struct Job { int *data, *spare; };
void report();
void run(Job *job) {
  int *out = job->data;
  report();
  shift<<<1, 64>>>(out, job->data);
}
