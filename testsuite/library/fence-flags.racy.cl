//xfail:race
//--local_size=1 --num_groups=2 --cl-std=CL2.0
// The releasing fence covers only local memory.
kernel void hand_over(global atomic_int *ready, global int *box, global int *seen) {
  __requires(*(global int *)ready == 0);
  if (get_group_id(0) == 0) {
    *box = 7; //~ race
    atomic_work_item_fence(CLK_LOCAL_MEM_FENCE, memory_order_release, memory_scope_device);
    atomic_store_explicit(ready, 1, memory_order_relaxed, memory_scope_device);
  } else {
    while (atomic_load_explicit(ready, memory_order_relaxed, memory_scope_device) == 0) {}
    atomic_work_item_fence(CLK_GLOBAL_MEM_FENCE, memory_order_acquire, memory_scope_device);
    *seen = *box; //~ race
  }
}
