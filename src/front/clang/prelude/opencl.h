// OpenCL C. Clang declares its built-in functions.

//@ always
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#pragma OPENCL EXTENSION __cl_clang_function_pointers : enable
int __racefree_gap(int);
