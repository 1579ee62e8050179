//pass
//--local_size=64 --num_groups=4
// Each thread takes its index from what its neighbour stored before the barrier.

kernel void scatter(global int *out) {
  local unsigned slot[64];
  unsigned t = get_local_id(0);
  slot[t] = get_global_id(0) / 1;
  barrier(CLK_LOCAL_MEM_FENCE);
  out[slot[(t + 1) % 64]] = t;
}
