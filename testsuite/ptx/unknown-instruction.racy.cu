//xfail:unsupported
//--blockDim=64 --gridDim=1

// An instruction that racefree does not know may do anything.
__global__ void forget(int *data) {
  asm volatile("discard.global.L2 [%0], 128;" ::"l"(data)); //~ unsupported
}
