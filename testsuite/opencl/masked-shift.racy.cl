//xfail:race
//--local_size=64 --num_groups=1

// OpenCL shifts by the amount modulo the width.
__kernel void shift(__global int *out) {
  uint id = get_local_id(0), amount = 33;
  out[id >> amount] = id; //~ race
}
