//xfail:race
//--local_size=64 --num_groups=1
// A device that compiles OpenCL C 1.2 defines __OPENCL_VERSION__ as 120 or more, so every work-item writes a[0].
kernel void store(global int *a) {
#if __OPENCL_VERSION__ >= 120
  a[0] = get_global_id(0); //~ race
#endif
}
