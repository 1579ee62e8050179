//pass
//
// Where shared memory lies is not up to the host, so a fault that swizzles its address is confirmed.
__device__ unsigned swizzle(unsigned address) { return address ^ ((address / 128 % 8) << 4); }

__global__ void reverse(unsigned *out) {
  extern __shared__ unsigned tile[];
  unsigned start = __cvta_generic_to_shared(tile), seen;
  if (start % 1024 != 0) return;
  int i = 4 * threadIdx.x;
  unsigned own = swizzle(start + i * sizeof(int)), other = swizzle(start + (252 - i) * sizeof(int));
  asm volatile("st.shared.u32 [%0], %1;" ::"r"(own), "r"(threadIdx.x));
  __syncthreads();
  asm volatile("ld.shared.u32 %0, [%1];" : "=r"(seen) : "r"(other));
  out[threadIdx.x] = seen;
}

void run(unsigned *out) { reverse<<<1, 64, 1024>>>(out); }
