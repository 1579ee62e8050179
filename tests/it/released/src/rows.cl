kernel void rows(global int *a, int width) {
  a[get_group_id(0) * width + get_local_id(0)] = get_local_id(0);
}
