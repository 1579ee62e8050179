//xfail:race

// Both arguments are one buffer.
__global__ void shift(int *out, const int *in) {
  out[threadIdx.x] = in[threadIdx.x + 1]; //~ race
}
struct Job { int *data, *spare; };
void run(const Job &job) {
  Job copy = job;
  shift<<<1, 64>>>(job.data, copy.data);
}
