//xfail:race
//--cl-std=CL2.0 --local_size=64 --num_groups=1

// Only the image fence orders images.
kernel void swap(read_write image2d_t image, global float4 *out) {
  int t = get_local_id(0);
  write_imagef(image, (int2)(t, 0), (float4)(t)); //~ race
  work_group_barrier(CLK_GLOBAL_MEM_FENCE);
  write_imagef(image, (int2)(t ^ 1, 0), out[t]); //~ race
}
