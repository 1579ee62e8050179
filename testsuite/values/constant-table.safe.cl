//pass
//--local_size=4 --num_groups=1
// The table is a permutation.

constant int order[4] = {2, 0, 3, 1};

kernel void permute(global int *out) {
  out[order[get_local_id(0)]] = get_local_id(0);
}
