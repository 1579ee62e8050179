//xfail:NOT_ALL_VERIFIED
//--blockDim=64 --gridDim=1

// printf reads the strings that it prints.
__global__ void report() {
  __shared__ char text[8];
  if (threadIdx.x == 0) text[0] = 0; //~ race
  printf("%s\n", text); //~ race
}
