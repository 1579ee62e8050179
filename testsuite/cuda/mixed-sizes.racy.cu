//xfail:race
//--blockDim=64 --gridDim=1

// Accesses of different sizes race if any byte is in both.
__global__ void mixed(int *words) {
  words[threadIdx.x] = 0; //~ race
  ((char *)words)[4 * threadIdx.x + 4] = 1; //~ race
}
