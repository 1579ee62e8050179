//xfail:needs-precondition
//
// Safe if the strides do not overlap, as a tensor's do not; that condition should be named.
struct View { float *data; int length, batch_stride, row_stride, step; };

__global__ void shift(View v) {
  float *row = v.data + blockIdx.y * v.batch_stride + (blockIdx.x * 64 + threadIdx.x) * v.row_stride;
  for (int i = 0; i + 1 < v.length; i++) row[i * v.step] = row[(i + 1) * v.step]; //~ needs-precondition
}

void run(View v) { shift<<<dim3(4, 8), 64>>>(v); }
