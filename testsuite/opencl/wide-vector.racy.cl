//xfail:race
//--local_size=64 --num_groups=1
// Lane `sg` is another, which holds 0.
#pragma OPENCL EXTENSION cl_qcom_extra_vector_types : enable
kernel void k(global float *out) {
  float32 v = (float32)(0);
  v.sg = 1;
  float other = qcom_sub_group_shuffle_xor(v.s0, 1, CLK_SUB_GROUP_SHUFFLE_WIDTH_WAVE_SIZE_QCOM, 0.0f);
  out[as_uint(v.hi.s1) != 0 ? get_local_id(0) : 0] = other; //~ race
}
