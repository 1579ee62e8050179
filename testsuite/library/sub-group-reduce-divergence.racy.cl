//xfail:barrier-divergence
//--local_size=64 --num_groups=1 --cl-std=CL2.0
// Some work-items of a sub-group skip its reduction.
kernel void sum(global float *v) { //~ barrier-divergence
  if (get_sub_group_local_id() == 0) v[get_local_id(0)] = sub_group_reduce_add(v[get_local_id(0)]); //~ barrier-divergence
}
