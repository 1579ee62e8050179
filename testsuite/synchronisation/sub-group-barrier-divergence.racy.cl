//xfail:barrier-divergence
//--local_size=64 --num_groups=1 --cl-std=CL2.0
// Every work-item of a sub-group must reach sub_group_barrier, and only its first does.
kernel void some(global int *out) { //~ barrier-divergence
  if (get_sub_group_local_id() == 0) sub_group_barrier(CLK_LOCAL_MEM_FENCE); //~ barrier-divergence
  out[get_global_id(0)] = 1;
}
