//xfail:race
//--blockDim=[8,8] --gridDim=1

// A surface's x counts bytes.
__global__ void clear(cudaSurfaceObject_t image, cudaTextureObject_t source) {
  float v = tex2D<float>(source, threadIdx.x, threadIdx.y);
  surf2Dwrite(v, image, threadIdx.x / 2 * sizeof(float), threadIdx.y); //~ race
}
