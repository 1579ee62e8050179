//xfail:race
//--local_size=64 --num_groups=1

// A barrier orders only the memory that its flags name, even through a function.
void meet(cl_mem_fence_flags flags) { barrier(flags); }

__kernel void rotate_left(__global int *data) {
  int next = data[get_local_id(0) + 1]; //~ race
  meet(CLK_LOCAL_MEM_FENCE);
  data[get_local_id(0)] = next + 1; //~ race
}
