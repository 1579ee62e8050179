//xfail:race
//--local_size=64 --num_groups=1

// `vstore3` packs its vectors, and `vstore4` does not.
__kernel void pack(__global int *out) {
  int id = get_local_id(0);
  vstore4((int4)(id), 0, out + 3 * id); //~ race
}
