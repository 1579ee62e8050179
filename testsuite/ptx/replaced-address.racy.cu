//xfail:unsupported
//--blockDim=1 --gridDim=2

// After the first iteration the address is the host's, and both blocks store through it.
__global__ void follow(unsigned long long next) {
  __shared__ int own;
  unsigned long long at = (unsigned long long)&own;
  for (int i = 0; i < 2; i++, at = next) *(int *)at = blockIdx.x; //~ unsupported
}
