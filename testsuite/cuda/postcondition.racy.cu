//xfail:assertion
//--blockDim=64 --gridDim=1

// A postcondition is written first, but sees the memory and the result on return.
__device__ int bump(int *cell) {
  __ensures(*cell == __old_int(*cell) + 2 && __return_val_int() == *cell); //~ assertion
  return ++*cell;
}

__global__ void call() {
  int count = threadIdx.x;
  bump(&count);
}
