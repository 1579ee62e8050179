//xfail:race
//
// Neighbours in one row race, whatever the pitch is.
__constant__ int pitch;
__global__ void slide(float *d) {
  int at = blockIdx.x * pitch + threadIdx.x;
  d[at] = d[at + 1]; //~ race
}
void run(float *d) { slide<<<8, 64>>>(d); }
