//xfail:race
//--blockDim=1 --gridDim=2
// The flag is raised in the scope of one block.
__global__ void hand_over(int *flag, int *box, int *seen) {
  __requires(*flag == 0);
  if (blockIdx.x == 0) {
    *box = 7; //~ race
    __threadfence();
    atomicExch_block(flag, 1); //~ race
  } else {
    while (atomicAdd(flag, 0) == 0) {} //~ race
    __threadfence();
    *seen = *box; //~ race
  }
}
