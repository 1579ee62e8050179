//xfail:NOT_ALL_VERIFIED
//--cl-std=CL2.0 --local_size=64 --num_groups=1

// A work-item needs a fence to read a pixel that it has written.
kernel void again(read_write image2d_t image, global float4 *out) {
  int t = get_local_id(0);
  write_imagef(image, (int2)(t, 0), (float4)(t));
  // No fence.
  out[t] = read_imagef(image, (int2)(t, 0)); //~ unsupported
}
