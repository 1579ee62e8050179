//xfail:race
//--cl-std=CL2.0 --local_size=64 --num_groups=1

// The attribute says how many work-items a sub-group barrier orders.
__attribute__((intel_reqd_sub_group_size(8))) kernel void lanes(global int *out) {
  local int s[64];
  s[get_local_id(0)] = get_local_id(0); //~ race
  sub_group_barrier(CLK_LOCAL_MEM_FENCE);
  out[get_local_id(0)] = s[get_local_id(0) ^ 8]; //~ race
}
