//xfail:race
//--blockDim=16 --gridDim=8

// Tiles overlap by their halos, and a flag says who is inside.
__global__ void relax(float *out, int halo, int n) {
  __requires(halo >= 1 && halo <= 100);
  int t = threadIdx.x, x = (16 - 2 * halo) * (int)blockIdx.x + t;
  bool is_inside = false;
  if (t >= halo)
    if (t <= 16 - halo)
      if (x < n) is_inside = true;
  __syncthreads();
  if (is_inside) out[x] = 1; //~ race
}
