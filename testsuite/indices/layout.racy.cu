//xfail:race
//--blockDim=64 --gridDim=4 --requires=__no_overlap({4,length},{row_stride,step})
// The last turn is past the end of its axis.
__global__ void clear(float *x, int length, long row_stride, long step) {
  for (int i = threadIdx.x; i <= length; i += 64) x[blockIdx.x * row_stride + i * step] = 0; //~ race
}
