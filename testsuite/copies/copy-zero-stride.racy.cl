//xfail:NOT_ALL_VERIFIED
//--local_size=32 --num_groups=1
// With a stride of zero, several threads may move their elements to one cell.
kernel void k(global int *g) {
  local int s[32];
  event_t e = async_work_group_strided_copy(g, s, 32, 0, 0); //~ race
  wait_group_events(1, &e);
}
