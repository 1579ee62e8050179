//xfail:race
//--local_size=64 --num_groups=2 --cl-std=CL2.0

// An atomic of work-group scope races with one in another group.
__kernel void count(__global atomic_int *total) {
  atomic_fetch_add_explicit(total, 1, memory_order_relaxed, memory_scope_work_group); //~ race
}
