//pass
//--local_size=64 --num_groups=1

// The test is of a pointer that the kernel itself may have made null, and not of its argument.
kernel void add(global const int *in, global const int *mask, int offset, global int *out) {
  global const int *own = mask != in ? mask + offset : 0;
  out[get_local_id(0)] = own ? own[get_local_id(0)] : 0;
}
