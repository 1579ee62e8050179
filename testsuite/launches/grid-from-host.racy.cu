//xfail:race
//--blockDim=64
// Eight blocks update the same 64 cells; the option only repeats the block size of the launch.
__global__ void bump(int *a) { a[threadIdx.x] += 1; } //~ race
void run(int *d) { bump<<<8, 64>>>(d); }
