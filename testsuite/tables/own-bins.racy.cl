//xfail:race
//--local_size=64 --num_groups=4
// The upper bound is one too large for a row.
kernel void count(global const uchar *data, global int *counts, int bins) {
  __requires(__bounded(data, 0, bins + 1));
  int i = get_global_id(0);
  counts[i * bins + data[i]] += 1; //~ race
}
