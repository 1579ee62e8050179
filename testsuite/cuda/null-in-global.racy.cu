//xfail:NOT_ALL_VERIFIED
//--blockDim=64 --gridDim=1

// A null pointer that the kernel stores takes the place of the host's.
struct Holder { int *data; };

__global__ void clear(Holder *holder) {
  if (threadIdx.x != 0) return;
  holder->data = nullptr;
  int *data = holder->data;
  *data = 1; //~ invalid-access
}
