//xfail:race
//--blockDim=64 --gridDim=1

// Above 2^24 a float cannot tell neighbours apart.
__global__ void round_trip(int *out) {
  float far = threadIdx.x + 100000000;
  out[(int)far - 100000000] = threadIdx.x; //~ race
}
