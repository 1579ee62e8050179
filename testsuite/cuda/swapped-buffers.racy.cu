//xfail:race
//--blockDim=64 --gridDim=1

// Two pointers change places on each turn of a loop.
__global__ void smooth(int turns) {
  __shared__ int ping[65], pong[65];
  int *from = ping, *to = pong;
  for (int turn = 0; turn < turns; turn++) {
    to[threadIdx.x] = from[threadIdx.x + 1] + 1; //~ race
    int *old = from;
    from = to;
    __syncthreads();
  }
}
