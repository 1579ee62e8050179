//xfail:race
//--local_size=64 --num_groups=4
// Two neighbours stored one index.

kernel void scatter(global int *out) {
  local unsigned slot[64];
  unsigned t = get_local_id(0);
  slot[t] = get_global_id(0) / 2;
  barrier(CLK_LOCAL_MEM_FENCE);
  out[slot[(t + 1) % 64]] = t; //~ race
}
