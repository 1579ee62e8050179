//xfail:race
//--local_size=2 --num_groups=1

// Assigning a swizzle to a vector writes even the lanes that stay.
__kernel void swizzle(__global int *out) {
  __local int4 v;
  if (get_local_id(0) == 0) v = v.yxzw; //~ race
  else v.w = 1; //~ race
}
