//xfail:race
//--blockDim=64 --gridDim=1

// All `extern __shared__` arrays start at one address.
extern __shared__ int first[];
extern __shared__ float second[];

__global__ void fill() {
  first[threadIdx.x] = 1; //~ race
  second[threadIdx.x + 1] = 2.0f; //~ race
}
