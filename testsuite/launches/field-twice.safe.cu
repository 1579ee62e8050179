//pass

// The arguments are two buffers.
__global__ void shift(int *out, const int *in) {
  out[threadIdx.x] = in[threadIdx.x + 1];
}
struct Job { int *data, *spare; };
void run(const Job &job) {
  Job copy = job;
  shift<<<1, 64>>>(job.data, copy.spare);
}
