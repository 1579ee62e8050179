//xfail:race
//--local_size=64 --num_groups=1
// The second half of a segment starts one cell too soon.

kernel void segments(global int *a, unsigned size) {
  __requires(size != 0 & size <= 64);
  __requires((size & (size - 1)) == 0);
  unsigned t = get_local_id(0), at = 2 * t - (t & (size - 1));
  a[at] = 0; //~ race
  a[at + size - 1] = t + 1; //~ race
}
