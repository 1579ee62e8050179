//xfail:race
//--local_size=64 --num_groups=1

// `clamp` and `mad24` are computed exactly.
__kernel void clamped(__global int *out) {
  int id = get_local_id(0);
  out[mad24(clamp(id, 0, 62), 3, 1)] = id; //~ race
}
