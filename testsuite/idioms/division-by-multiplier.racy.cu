//xfail:race
//
// The quotient and remainder are exact, but rows are one cell too close together.
struct Divider { unsigned magic, shift, value; };

static Divider prepare(unsigned d) {
  unsigned shift = 0;
  while ((1u << shift) < d) shift++;
  unsigned long long excess = (1ull << shift) - d;
  return {(unsigned)((excess << 32) / d) + 1, shift, d};
}

__global__ void pad(float *out, Divider width, unsigned pitch) {
  unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  unsigned row = (__umulhi(i, width.magic) + i) >> width.shift;
  out[(size_t)row * pitch + (i - row * width.value)] = i; //~ race
}

void run(float *out, unsigned width) {
  if (width < 2 || width > 4096) return;
  pad<<<64, 256>>>(out, prepare(width), width - 1);
}
