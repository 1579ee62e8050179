//xfail:race
//--local_size=64 --num_groups=1

// A pointer moves on each turn of a loop.
__kernel void columns(__global int *out, int rows) {
  __global int *cell = out + get_local_id(0);
  for (int row = 0; row < rows; row++, cell += 63) *cell = get_local_id(0); //~ race
}
