//xfail:race
//--local_size=64 --num_groups=1

// An argument that is tested after a comparison may still be null.
kernel void add(global const int *in, global const int *mask, global int *out) {
  if (mask != in) out[get_local_id(0) + 1] = 1;
  if (!mask) out[0] = get_local_id(0); //~ race
}
