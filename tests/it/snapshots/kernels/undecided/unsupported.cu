//--blockDim=64 --gridDim=1
__device__ void update(int *data);
__global__ void step(int *data) { update(data); }
