//xfail:race
//
// nvcc accepts blanks inside the chevrons; the mirrored read has no barrier after the store.
template <int N> __global__ void mirror(float *data) {
  __shared__ float cell[N];
  cell[threadIdx.x] = data[threadIdx.x]; //~ race
  data[threadIdx.x] = cell[N - 1 - threadIdx.x]; //~ race
}

void run(float *data) { mirror<64> << <1, 64 >> > (data); }
