//xfail:race
//--local_size=[*,*] --num_groups=[*,*]
// The guard lets one column too many through.

kernel void brighten(global float *image, int width, int height) {
  __requires(get_local_size(0) <= 32 & get_local_size(1) <= 32 & get_num_groups(0) <= 4096 & get_num_groups(1) <= 4096);
  int x = get_global_id(0), y = get_global_id(1);
  if (x <= width && y < height)
    image[y * width + x] += 1; //~ race
}
