//xfail:race
//--cl-std=CL2.0 --local_size=1 --num_groups=2
// The flag is read with a relaxed load, which acquires nothing.
kernel void hand_over(global atomic_int *ready, global int *box, global int *seen) {
  __requires(*(global int *)ready == 0);
  if (get_group_id(0) == 0) {
    *box = 7; //~ race
    atomic_store_explicit(ready, 1, memory_order_release, memory_scope_device);
  } else {
    while (atomic_load_explicit(ready, memory_order_relaxed, memory_scope_device) == 0) {}
    *seen = *box; //~ race
  }
}
