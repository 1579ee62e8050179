//xfail:race
//--blockDim=64 --gridDim=1

// Passing a structure by value reads all of it.
struct Particle {
  int position[3];
  int mass;
};

__device__ int height(Particle p) { return p.position[2]; }

__global__ void weigh(Particle *all) {
  all[threadIdx.x].mass = height(all[threadIdx.x + 1]); //~ race
}
