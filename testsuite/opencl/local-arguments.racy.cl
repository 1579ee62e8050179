//xfail:race
//--local_size=64 --num_groups=2

// Each group has its own `__local` buffer, but all share a `__global` one.
__kernel void scratch(__global int *buffer) { buffer[get_local_id(0)] = get_global_id(0); } //~ race
