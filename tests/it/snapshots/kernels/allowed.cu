//--blockDim=64 --gridDim=1
__global__ void any(int *found, int *data) {
  if (data[threadIdx.x]) *found = 1; // racefree: allow(race) any thread may raise the flag
  data[threadIdx.x] = 0; // racefree: allow(race) nothing is wrong here
}
