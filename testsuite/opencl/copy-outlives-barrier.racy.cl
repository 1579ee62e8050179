//xfail:race
//--local_size=64 --num_groups=1

// An asynchronous copy lasts until it is waited for.
__kernel void stage(__global const int *in, __global int *out) {
  __local int tile[64];
  event_t copied = async_work_group_copy(tile, in, 64, 0); //~ race
  barrier(CLK_LOCAL_MEM_FENCE);
  out[get_local_id(0)] = tile[63 - get_local_id(0)]; //~ race
}
