//xfail:race
//--local_size=64 --num_groups=1 --cl-std=CL2.0
// Both sub-groups learn the same number.
kernel void fill(global int *out) {
  uint first = sub_group_broadcast((uint)get_sub_group_local_id(), 0);
  out[first + get_sub_group_local_id()] = get_local_id(0); //~ race
}
