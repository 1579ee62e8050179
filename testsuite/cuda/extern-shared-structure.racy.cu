//xfail:race
//--blockDim=64 --gridDim=1
// The structure lies at the start of the dynamic shared memory, where the array is too.
struct Tiles { int cells[64]; };

__global__ void fill() {
  extern __shared__ alignas(16) Tiles tiles;
  extern __shared__ int rest[];
  tiles.cells[threadIdx.x] = 1; //~ race
  rest[threadIdx.x + 63] = 2; //~ race
}
