//xfail:race
//--blockDim=32 --gridDim=1
// Lane 0 advances the cursor while other lanes still read it.
__global__ void sum_rows(const int *in, int *out, int n) {
  __shared__ int cursor;
  if (threadIdx.x == 0) cursor = 0;
  __syncwarp();
  int sum = 0;
  while (cursor < n) { //~ race
    sum += in[cursor + threadIdx.x]; //~ race
    if (threadIdx.x == 0) cursor += 32; //~ race
    __syncwarp();
  }
  out[threadIdx.x] = sum;
}
