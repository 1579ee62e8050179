template <class T> __global__ void last(T *out) { out[0] = threadIdx.x; }

void run(int *numbers, float *reals) {
  last<<<1, 64>>>(numbers);
  last<<<1, 64>>>(reals);
}
