//xfail:NOT_ALL_VERIFIED
//--blockDim=64 --gridDim=1

// A pointer that is copied over word by word is no longer the one that the host left.
struct Job { int *out; int spare[2]; };
__global__ void work(Job *job, const int *words) {
  if (threadIdx.x < 2) ((int *)job)[threadIdx.x] = words[threadIdx.x];
  __syncthreads();
  job->out[threadIdx.x] = 1; //~ unsupported
}
