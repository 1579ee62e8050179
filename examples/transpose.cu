//pass
//--blockDim=[16,16] --gridDim=[8,8]
// The second line gives the launch. Remove the barrier, and racefree shows two threads that race on `tile`.

__global__ void transpose(const float *in, float *out) {
  __shared__ float tile[16][17];
  unsigned x = threadIdx.x, y = threadIdx.y;
  unsigned left = blockIdx.x * 16, top = blockIdx.y * 16;
  tile[y][x] = in[(top + y) * 128 + left + x];
  __syncthreads();
  out[(left + y) * 128 + top + x] = tile[x][y];
}
