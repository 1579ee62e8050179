//xfail:barrier-divergence

// The host's own check lets half a block leave, so no stronger one is suggested.
__global__ void scale(float *data, int n) { //~ barrier-divergence
  int i = blockIdx.x * 128 + threadIdx.x;
  if (i >= n) return;
  __syncthreads(); //~ barrier-divergence
  data[i] *= 2;
}
void run(float *data, int n) {
  if (n > 0 && n % 64 == 0) scale<<<(n + 127) / 128, 128>>>(data, n);
}
