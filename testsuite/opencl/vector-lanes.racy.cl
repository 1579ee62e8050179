//xfail:race
//--local_size=2 --num_groups=1

// A write to some lanes of a vector touches those lanes alone.
__kernel void lanes(__global int4 *v) {
  if (get_local_id(0) == 0) v[0].xy = (int2)(v[0].x + 1, 2); //~ race
  else v[0].y = v[0].w + 3; //~ race
}
