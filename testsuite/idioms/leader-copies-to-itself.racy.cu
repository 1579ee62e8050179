//xfail:race
//
// Lane 0 stores its cell onto itself while the other lanes read that cell.
struct Plus { __device__ void join(double *into, const double *from) const { *into += *from; } };
template <typename Op, typename T> __device__ void warp_all(const Op &op, T *cell) {
  const int lane = threadIdx.y % 32;
  __syncwarp();
  for (int gap = 1; gap < 32; gap *= 2) {
    if (lane % (2 * gap) == 0) op.join(cell, cell + gap);
    __syncwarp();
  }
  *cell = *(cell - lane); //~ race
}
template <typename Op> __global__ void shares(Op op, double *v, int n) {
  extern __shared__ unsigned long long words[];
  double *cell = reinterpret_cast<double *>(words) + threadIdx.y;
  const int i = blockIdx.x * blockDim.y + threadIdx.y;
  *cell = i < n ? v[i] : 0;
  warp_all(op, cell);
  if (i < n) v[i] /= *cell;
}
void launch(double *v, int n) { shares<<<(n + 255) / 256, dim3(1, 256), 256 * sizeof(double)>>>(Plus{}, v, n); }
