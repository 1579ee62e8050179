// OpenCL C. Clang declares its built-in functions.

//@ always
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#pragma OPENCL EXTENSION __cl_clang_function_pointers : enable
int __racefree_gap(int);
// An Adreno's half wave has 64 work-items, and its full wave 128.
#define qcom_reqd_sub_group_size(wave) \
  intel_reqd_sub_group_size((__builtin_constant_p(wave[0]) ? wave[0] : 0) == 'h' ? 64 : 128)
