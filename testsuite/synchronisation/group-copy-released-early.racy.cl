//xfail:NOT_ALL_VERIFIED
//--cl-std=CL2.0 --local_size=4 --num_groups=2
// The copy is still under way when the flag is raised.
kernel void k(global int *box, global atomic_int *flag, global int *out) {
  __requires(*(global int *)flag == 0);
  local int s[4];
  if (get_group_id(0) == 0) {
    event_t e = async_work_group_copy(box, s, 4, 0); //~ race
    barrier(CLK_GLOBAL_MEM_FENCE | CLK_LOCAL_MEM_FENCE);
    if (get_local_id(0) == 0) atomic_store(flag, 1);
    wait_group_events(1, &e);
  } else {
    while (atomic_load(flag) == 0) {}
    out[get_local_id(0)] = box[get_local_id(0)]; //~ race
  }
}
