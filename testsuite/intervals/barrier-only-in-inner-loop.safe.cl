//pass
//--local_size=16 --num_groups=1
// The outer loop has barriers only inside the inner one.

kernel void nest(global int *a, int n, int m) {
  __requires(m >= 1);
  int t = get_local_id(0);
  for (int i = 0; i < n; i++) {
    int x = a[t + 1];
    for (int j = 0; j < m; j++)
      barrier(CLK_GLOBAL_MEM_FENCE);
    a[t] = x + t;
    for (int j = 0; j < m; j++)
      barrier(CLK_GLOBAL_MEM_FENCE);
  }
}
