//pass
//--blockDim=8 --gridDim=2 --requires a>=1&&b>=1&&c>=1&&__no_overlap({a,b,c},{sa,sb,sc})

// Each coordinate stays on its axis, so strides in any order keep the threads apart.
__global__ void scatter(float *out, long a, long b, long c, long sa, long sb, long sc) {
  long i = (long)blockIdx.x * blockDim.x + threadIdx.x;
  if (i < a * b * c) out[i % a * sa + i / a % b * sb + i / (a * b) * sc] = 1;
}
