//pass

// The host's own check leaves only whole blocks.
__global__ void scale(float *data, int n) {
  int i = blockIdx.x * 128 + threadIdx.x;
  if (i >= n) return;
  __syncthreads();
  data[i] *= 2;
}
void run(float *data, int n) {
  if (n > 0 && n % 128 == 0) scale<<<(n + 127) / 128, 128>>>(data, n);
}
