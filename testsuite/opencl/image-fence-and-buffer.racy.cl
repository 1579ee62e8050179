//xfail:NOT_ALL_VERIFIED
//--cl-std=CL2.0 --local_size=64 --num_groups=1

// The image fence orders no buffer.
kernel void swap(write_only image2d_t image, global int *a) {
  int t = get_local_id(0);
  write_imagef(image, (int2)(t, 0), (float4)(t)); //~ race
  a[t] = 1; //~ race
  work_group_barrier(CLK_IMAGE_MEM_FENCE);
  write_imagef(image, (int2)(t ^ 1, 0), (float4)(t)); //~ race
  a[t ^ 1] = 2; //~ race
}
