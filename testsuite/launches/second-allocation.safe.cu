//pass

// The arguments are two buffers.
__global__ void shift(int *out, const int *in) {
  out[threadIdx.x] = in[threadIdx.x + 1];
}
struct Buffers { int *in, *out, *spare; };
int main() {
  Buffers b;
  cudaMalloc(&b.in, 512);
  b.out = b.in;
  cudaMalloc(&b.out, 512);
  shift<<<1, 64>>>(b.out, b.in);
}
