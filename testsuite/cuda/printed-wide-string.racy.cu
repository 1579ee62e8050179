//xfail:NOT_ALL_VERIFIED
//--blockDim=64 --gridDim=1

// A conversion with a length may still read a string.
__global__ void show() {
  __shared__ char text[64];
  text[threadIdx.x] = 1; //~ race
  printf("%ls", text); //~ race
}
