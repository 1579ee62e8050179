//pass
//
// Each thread has its own element of its block's row.
__constant__ int pitch;
__global__ void slide(float *d) {
  __requires((pitch >= 64) & (pitch <= 4096));
  int at = blockIdx.x * pitch + threadIdx.x;
  d[at] = d[at] + 1;
}
void run(float *d) { slide<<<8, 64>>>(d); }
