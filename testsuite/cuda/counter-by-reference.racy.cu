//xfail:race
//--blockDim=64 --gridDim=1

// A loop changes its counter through a reference, inside a structure.
struct Cursor {
  int at, step;
  __device__ void advance() { at += step; }
};

__global__ void walk(int *out, int n) {
  for (Cursor c = {(int)threadIdx.x, 63}; c.at < n; c.advance()) out[c.at] = threadIdx.x; //~ race
}
