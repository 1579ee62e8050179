//pass
//

// A multiplier and a shift divide by the width, if the host has computed them rightly.
struct Divisor { unsigned value, multiplier, shift; };

__global__ void second_row(float *out, Divisor width) {
  unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  unsigned row = (__umulhi(i, width.multiplier) + i) >> width.shift;
  if (row == 1) out[i % width.value] = 0;
}

void launch(float *out, unsigned width) {
  if (width < 33 || width > 40) return;
  Divisor divisor{width};
  for (divisor.shift = 0; divisor.shift < 32; divisor.shift++)
    if (1u << divisor.shift >= width) break;
  divisor.multiplier = (((1ull << divisor.shift) - width) << 32) / width + 1;
  second_row<<<4, 64>>>(out, divisor);
}
