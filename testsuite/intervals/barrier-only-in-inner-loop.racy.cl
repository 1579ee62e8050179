//xfail:race
//--local_size=16 --num_groups=1
// The inner loop may not run at all, so nothing need separate the write from the next read.

kernel void nest(global int *a, int n, int m) {
  __requires(m >= 0);
  int t = get_local_id(0);
  for (int i = 0; i < n; i++) {
    int x = a[t + 1]; //~ race
    for (int j = 0; j < m; j++)
      barrier(CLK_GLOBAL_MEM_FENCE);
    a[t] = x + t; //~ race
    for (int j = 0; j < m; j++)
      barrier(CLK_GLOBAL_MEM_FENCE);
  }
}
