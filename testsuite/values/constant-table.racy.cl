//xfail:race
//--local_size=4 --num_groups=1
// The table repeats an index.

constant int order[4] = {2, 0, 3, 0};

kernel void permute(global int *out) {
  out[order[get_local_id(0)]] = get_local_id(0); //~ race
}
