//pass
//--local_size=64 --num_groups=1 --cl-std=CL2.0
// Whole sub-groups take the branch.
kernel void sum(global float *v) {
  if (get_sub_group_id() == 0) v[get_local_id(0)] = sub_group_reduce_add(v[get_local_id(0)]);
}
