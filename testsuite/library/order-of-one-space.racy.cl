//xfail:race
//--local_size=2 --num_groups=1 --cl-std=CL2.0
// A release and an acquire in global memory do not order local memory.
kernel void hand_over(global atomic_int *ready, local int *box, global int *seen) {
  __requires(*(global int *)ready == 0);
  if (get_local_id(0) == 0) {
    *box = 7; //~ race
    atomic_store_explicit(ready, 1, memory_order_release, memory_scope_work_group);
  } else {
    while (atomic_load_explicit(ready, memory_order_acquire, memory_scope_work_group) == 0) {}
    *seen = *box; //~ race
  }
}
