//pass
//--blockDim=8 --gridDim=1

// Whatever the distances are, a thread keeps at most `most` points.
__global__ void nearest(int *out, const float *points, int n, int width, int most) {
  __requires(most >= 1 && width >= 1);
  int t = threadIdx.x, kept = 0;
  for (int at = 0; at < n; at++) {
    float x = points[(t / width * n + at) * 2], y = points[(t % width * n + at) * 2 + 1];
    if (x * x + y * y < 1 && kept < most) kept++;
  }
  for (int k = 0; k < kept; k++) out[t * most + k] = 1;
}
