//xfail:race
//--local_size=64 --num_groups=1
// The same with no barrier. The lines are those of this file.
R"(
kernel void shift(local int *a, global int *out) {
  a[get_local_id(0)] = 1; //~ race
)"
// Some compilers limit the length of a string.
R"cl(
  out[get_local_id(0)] = a[get_local_id(0) + 1]; //~ race
}
)cl"
