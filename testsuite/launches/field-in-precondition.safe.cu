//pass
//--blockDim=64 --gridDim=2 --requires=image->size.pitch>=64&&image->size.pitch<=4096&&image->steps[1]==1

struct Image { short flags; struct { int width, pitch; } size; int steps[2]; };

__global__ void clear(const Image *image, int *out) {
  out[blockIdx.x * image->size.pitch + threadIdx.x * image->steps[1]] = 0;
}
