//xfail:race
//--blockDim=64 --gridDim=1

// A kernel that compares two pointers expects that they may be one buffer.
__global__ void shift(int *to, const int *from) {
  if (to == from) {
    int next = from[threadIdx.x + 1]; //~ race
    to[threadIdx.x] = next + 1; //~ race
  }
}
