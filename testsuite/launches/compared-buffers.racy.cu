//xfail:race

__global__ void shift(int *out, const int *in) {
  if (in == out) return;
  out[threadIdx.x] = in[threadIdx.x + 1]; //~ race
}

int main() {
  int *a, *b;
  cudaMalloc(&a, 512);
  cudaMalloc(&b, 512);
  shift<<<1, 64>>>(a, a + 1);
}
