//pass

// Past the conditions on which a launch is split, a pointer may be in any of its buffers.
typedef const int *In;

__global__ void shift(In a, In b, In c, In d, In e, In spare, In in, int *out) { out[threadIdx.x] = in[threadIdx.x + 1]; }

void run(In p, In q, int *spare, int *in, int *other, bool u, bool v, bool w, bool x, bool y) {
  shift<<<1, 64>>>(p, u ? p : q, v ? p : 0, w ? p : 0, x ? p : 0, spare, in, y ? spare : other);
}
