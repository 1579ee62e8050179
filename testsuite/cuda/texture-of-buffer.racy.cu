//xfail:NOT_ALL_VERIFIED
//

// A texture that is bound to a buffer may be what the kernel writes.
__global__ void blur(cudaTextureObject_t in, float *out) { //~ unsupported
  out[threadIdx.x] = tex1Dfetch<float>(in, threadIdx.x + 1);
}

void run(float *data, cudaArray_t array, cudaTextureDesc description) {
  cudaResourceDesc resource = {};
  resource.res.linear.devPtr = data;
  cudaTextureObject_t in;
  cudaCreateTextureObject(&in, &resource, &description, nullptr);
  blur<<<1, 64>>>(in, data);
}
