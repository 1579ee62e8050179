//pass

// Nothing changes the size.
__global__ void fold(int *a) {
  a[threadIdx.x % 32] = threadIdx.x;
}
static int threads = 32;
void grow() { (void)(threads + 1); }
void run(int *a) { fold<<<1, threads>>>(a); }
