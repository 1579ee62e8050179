//xfail:race
//--blockDim=32 --gridDim=1 --allow-benign
// Equal writes are accepted only while they are equal in every turn.
__global__ void k(int *g, int n) {
  for (int i = 0; i < n; i++) g[0] = i; //~ race
}
