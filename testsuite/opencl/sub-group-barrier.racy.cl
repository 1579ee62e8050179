//xfail:race
//--local_size=64 --num_groups=1 --cl-std=CL2.0

// A sub-group barrier orders only its own work-items.
__kernel void exchange(__global int *out) {
  __local int values[64];
  uint id = get_local_id(0);
  values[id] = id; //~ race
  sub_group_barrier(CLK_LOCAL_MEM_FENCE);
  out[id] = values[id ^ 32]; //~ race
}
