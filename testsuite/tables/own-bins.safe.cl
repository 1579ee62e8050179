//pass
//--local_size=64 --num_groups=4
// Each work-item counts in a row of its own.
kernel void count(global const uchar *data, global int *counts, int bins) {
  __requires(__bounded(data, 0, bins));
  int i = get_global_id(0);
  counts[i * bins + data[i]] += 1;
}
