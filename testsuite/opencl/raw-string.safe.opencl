//pass
//--local_size=64 --num_groups=1
// The kernel is in two raw strings, as C++ includes it.
R"(
kernel void shift(local int *a, global int *out) {
  a[get_local_id(0)] = 1;
)"
// Some compilers limit the length of a string.
R"cl(
  barrier(CLK_LOCAL_MEM_FENCE);
  out[get_local_id(0)] = a[get_local_id(0) + 1];
}
)cl"
