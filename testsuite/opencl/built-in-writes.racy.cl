//xfail:race
//--local_size=64 --num_groups=1

// `sincos` writes through its pointer.
__kernel void waves(__global float *sines, __global float *cosines) {
  size_t id = get_local_id(0);
  sines[id] = sincos((float)id, cosines + id / 2); //~ race
}
