//xfail:assertion
//--strict

// One product has one value, wherever it is passed.
__global__ void check(int n) { assert(n == gridDim.x * blockDim.x); } //~ assertion

void run(int rows, int columns) { check<<<rows * columns, 64>>>(rows * columns * 32); }
