//xfail:NOT_ALL_VERIFIED
//
// With width 8, lane 8 passes the mask of lanes 0 to 7, so nothing orders it with lane 10, whose sum it reads.
template <typename T> __device__ void team_sum(T *cell, int width) {
  const int lane = (threadIdx.y * blockDim.x + threadIdx.x) % 32;
  const unsigned team = width == 32 ? ~0u : ((1u << width) - 1) << (lane % (32 / width) * width);
  for (int gap = 1; gap < width; gap *= 2) {
    __syncwarp(team); //~ barrier-divergence
    if (lane % (2 * gap) == 0) cell[0] += cell[gap]; //~ race
  }
}
__global__ void row_sums(const double *in, double *out, int rows) {
  __shared__ double cells[128];
  const int me = threadIdx.y * blockDim.x + threadIdx.x, row = blockIdx.x * blockDim.y + threadIdx.y;
  cells[me] = row < rows ? in[size_t(row) * blockDim.x + threadIdx.x] : 0; //~ race
  team_sum(cells + me, blockDim.x);
  if (threadIdx.x == 0 && row < rows) out[row] = cells[me];
}
void launch(const double *in, double *out, int rows) { row_sums<<<(rows + 15) / 16, dim3(8, 16)>>>(in, out, rows); }
