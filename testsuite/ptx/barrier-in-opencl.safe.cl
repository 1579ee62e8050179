//pass
//--local_size=64 --num_groups=1

// NVIDIA's OpenCL takes inline PTX too.
__kernel void mirror(__global int *out) {
  __local int cells[64];
  cells[get_local_id(0)] = 1;
  __asm__ volatile("bar.sync 0;");
  out[get_local_id(0)] = cells[63 - get_local_id(0)];
}
