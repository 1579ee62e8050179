//xfail:barrier-divergence
//--blockDim=64 --gridDim=1
// bar.sync is the aligned form, which all threads of a warp must reach at one place.
#define MEET() asm volatile("bar.sync 0;" ::: "memory")

__global__ void roles(int *out) {
  __shared__ int s[64];
  if (threadIdx.x % 2 == 0) {
    s[threadIdx.x] = 1;
    MEET(); //~ barrier-divergence
  } else {
    MEET(); //~ barrier-divergence
    out[threadIdx.x] = s[threadIdx.x - 1];
  }
}
