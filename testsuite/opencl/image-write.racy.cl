//xfail:race
//--local_size=[8,8] --num_groups=[1,1]

// Two writes to one pixel race.
__kernel void paint(__write_only image2d_t picture) {
  int x = get_local_id(0), y = get_local_id(1);
  write_imagei(picture, (int2)(x, y / 2), (int4)(y)); //~ race
}
