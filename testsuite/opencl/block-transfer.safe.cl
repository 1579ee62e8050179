//pass
//--local_size=64 --num_groups=1
// Each sub-group of 16 moves 32 elements.
__attribute__((intel_reqd_sub_group_size(16)))
kernel void copy(global const uint *in, global uint *out) {
  uint at = get_sub_group_id() * 32;
  intel_sub_group_block_write2(out + at, intel_sub_group_block_read2(in + at));
}
