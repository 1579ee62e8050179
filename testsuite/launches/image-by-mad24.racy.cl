//xfail:race
//--strict

// With no launch, the operands of `mad24` are taken to fit.
__kernel void clear(__global float *image, int width, int height) {
  int x = get_global_id(0), y = get_global_id(1);
  if (x <= width && y < height) image[mad24(y, width, x)] = x; //~ race
}
