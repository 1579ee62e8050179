//xfail:race

// Both arguments are one buffer.
__global__ void shift(int *out, const int *in) {
  out[threadIdx.x] = in[threadIdx.x + 1]; //~ race
}
struct Buffers { int *in, *out, *spare; };
int main() {
  Buffers b;
  cudaMalloc(&b.in, 512);
  b.out = b.in;
  cudaMalloc(&b.spare, 512);
  shift<<<1, 64>>>(b.out, b.in);
}
