//xfail:unsupported
//--blockDim=64 --gridDim=1

// This store is asynchronous, and not an ordinary one.
__global__ void send(int *data) {
  asm volatile("st.async.release.gpu.global.u32 [%0], 1;" ::"l"(data + threadIdx.x)); //~ unsupported
}
