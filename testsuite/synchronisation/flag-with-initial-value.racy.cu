//xfail:race
//
// The flag starts raised, so the reader does not wait for the writer.
__device__ int ready = 1;
__global__ void hand_over(int *box, int *seen) {
  if (blockIdx.x == 0) {
    *box = 7; //~ race
    __threadfence();
    atomicExch(&ready, 1);
  } else {
    while (atomicAdd(&ready, 0) == 0) {}
    __threadfence();
    *seen = *box; //~ race
  }
}
int main() {
  int *box, *seen;
  cudaMalloc(&box, sizeof(int));
  cudaMalloc(&seen, sizeof(int));
  hand_over<<<2, 1>>>(box, seen);
}
