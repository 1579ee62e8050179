//xfail:race
//--blockDim=64 --gridDim=1

// A case with no `break` runs on into the next.
__global__ void cases(int *out) {
  switch (threadIdx.x) {
  case 0:
    out[0] = 1;
  case 5:
    out[1] = threadIdx.x; //~ race
  }
}
