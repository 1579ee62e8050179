//--local_size=32 --num_groups=2
void put(global int *at, int value) { *at = value; }

kernel void spread(global int *data) {
  put(data + get_local_id(0), get_group_id(0));
}
