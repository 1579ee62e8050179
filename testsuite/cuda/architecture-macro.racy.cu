//xfail:race
//--blockDim=64 --gridDim=1 --arch=sm_90a
// sm_90a defines this macro, so the body is built, and every thread writes a[0].
__global__ void store(int *a) {
#if defined(__CUDA_ARCH_FEAT_SM90_ALL)
  a[0] = threadIdx.x; //~ race
#endif
}
