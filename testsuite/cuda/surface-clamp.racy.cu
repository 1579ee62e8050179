//xfail:race
//--blockDim=64 --gridDim=1

// A write that is clamped lands on the edge.
__global__ void shift(cudaSurfaceObject_t s) {
  surf1Dwrite(threadIdx.x, s, 4 * ((int)threadIdx.x - 1), cudaBoundaryModeClamp); //~ race
}
