//pass
//--local_size=8 --num_groups=1
// One thread sets the flag that ends the loop.

kernel void settle(global int *a) {
  local int flag;
  int t = get_local_id(0);
  for (int i = 0;; i++) {
    if (t == 0)
      flag = t + a[i];
    barrier(CLK_LOCAL_MEM_FENCE);
    int stop = flag;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (stop)
      break;
  }
}
