//xfail:race
//--local_size=64 --num_groups=1

// A fence is no barrier.
__kernel void mirror(__global int *out) {
  __local int cells[64];
  cells[get_local_id(0)] = 1; //~ race
  __asm__ volatile("membar.cta;");
  out[get_local_id(0)] = cells[63 - get_local_id(0)]; //~ race
}
