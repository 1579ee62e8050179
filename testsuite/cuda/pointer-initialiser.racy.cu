//xfail:race
//--blockDim=64 --gridDim=1

// A pointer variable may still point where its initialiser says.
__device__ int pool[128];
struct View { int n; int *cells; };
__device__ View view = {64, pool + 1};
__global__ void shift() {
  int v = pool[threadIdx.x]; //~ race
  view.cells[threadIdx.x] = v; //~ race
}
