//xfail:race
//--local_size=8 --num_groups=1
// All set the flag. What it holds after the barrier must not be used to rule out the race before it.

kernel void settle(global int *a) {
  local int flag;
  int t = get_local_id(0);
  for (int i = 0;; i++) {
    if (t >= 0)
      flag = t + a[i]; //~ race
    barrier(CLK_LOCAL_MEM_FENCE);
    int stop = flag;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (stop)
      break;
  }
}
