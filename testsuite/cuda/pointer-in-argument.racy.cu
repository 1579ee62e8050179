//xfail:race
//--blockDim=64 --gridDim=1

// A structure that is passed by value may hold pointers.
struct Matrix {
  int width;
  float *cells;
  __device__ float &at(int row, int column) { return cells[row * width + column]; }
};

__global__ void clear(Matrix m) {
  __requires(m.width >= 7);
  m.at(threadIdx.x / 8, threadIdx.x % 8) = threadIdx.x; //~ race
}
