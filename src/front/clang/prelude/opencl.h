// OpenCL C. Clang declares its built-in functions.

//@ always
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#pragma OPENCL EXTENSION __cl_clang_function_pointers : enable
int __racefree_gap(int);
// An Adreno's half wave has 64 work-items, and its full wave 128.
#define qcom_reqd_sub_group_size(wave) \
  intel_reqd_sub_group_size((__builtin_constant_p(wave[0]) ? wave[0] : 0) == 'h' ? 64 : 128)

//@ only half half2 half3 half4 half8 half16
// Hosts often put this line before their files. It only lets more compile.
#pragma OPENCL EXTENSION cl_khr_fp16 : enable

//@ only cl_qcom_extra_vector_types
typedef float float32 __attribute__((ext_vector_type(32)));

//@ only qcom_sub_group_shuffle_up qcom_sub_group_shuffle_down qcom_sub_group_shuffle_xor
//+ qcom_sub_group_shuffle_rotate_up qcom_sub_group_shuffle_rotate_down
typedef enum {
  CLK_SUB_GROUP_SHUFFLE_WIDTH_W4_QCOM,
  CLK_SUB_GROUP_SHUFFLE_WIDTH_W8_QCOM,
  CLK_SUB_GROUP_SHUFFLE_WIDTH_WAVE_SIZE_QCOM
} qcom_sub_group_shuffle_width_modes_t;
#define __RF_QCOM_SHUFFLE(value, offset, width, otherwise) \
  ((void)(width), (void)(otherwise), __rf_sub_group_exchange(value, offset))
#define qcom_sub_group_shuffle_up __RF_QCOM_SHUFFLE
#define qcom_sub_group_shuffle_down __RF_QCOM_SHUFFLE
#define qcom_sub_group_shuffle_xor __RF_QCOM_SHUFFLE
#define qcom_sub_group_shuffle_rotate_up __RF_QCOM_SHUFFLE
#define qcom_sub_group_shuffle_rotate_down __RF_QCOM_SHUFFLE
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
#define __RF_EXCHANGE(T) T __attribute__((overloadable)) __rf_sub_group_exchange(T, uint);
__RF_EXCHANGE(char) __RF_EXCHANGE(uchar) __RF_EXCHANGE(short) __RF_EXCHANGE(ushort)
__RF_EXCHANGE(int) __RF_EXCHANGE(uint) __RF_EXCHANGE(long) __RF_EXCHANGE(ulong)
__RF_EXCHANGE(half) __RF_EXCHANGE(float)

//@ only intel_sub_group_block_read intel_sub_group_block_read# intel_sub_group_block_write intel_sub_group_block_write#
//+ intel_sub_group_block_read_ui intel_sub_group_block_read_ui# intel_sub_group_block_write_ui
//+ intel_sub_group_block_write_ui# intel_sub_group_block_read_us intel_sub_group_block_read_us#
//+ intel_sub_group_block_write_us intel_sub_group_block_write_us#
// Lane `i` has the elements `i`, `i + width` and so on. The forms for images have no body.
#define __RF_BLOCK_API __attribute__((overloadable, nodebug))
#define __RF_BLOCK_LOOP(V, T) for (uint __k = 0; __k < sizeof(V) / sizeof(T); __k++)
#define __RF_BLOCK_AT __p[get_sub_group_local_id() + __k * get_max_sub_group_size()]
#define __RF_BLOCK(T, V, __suffix) \
  static V __RF_BLOCK_API intel_sub_group_block_read##__suffix(const __global T *__p) { \
    V __v; \
    __RF_BLOCK_LOOP(V, T) ((T *)&__v)[__k] = __RF_BLOCK_AT; \
    return __v; \
  } \
  static void __RF_BLOCK_API intel_sub_group_block_write##__suffix(__global T *__p, V __v) { \
    __RF_BLOCK_LOOP(V, T) __RF_BLOCK_AT = ((T *)&__v)[__k]; \
  } \
  V __RF_BLOCK_API intel_sub_group_block_read##__suffix(__read_only image2d_t, int2); \
  void __RF_BLOCK_API intel_sub_group_block_write##__suffix(__write_only image2d_t, int2, V);
#define __RF_BLOCKS(T, __suffix) \
  __RF_BLOCK(T, T, __suffix) __RF_BLOCK(T, T##2, __suffix##2) \
  __RF_BLOCK(T, T##4, __suffix##4) __RF_BLOCK(T, T##8, __suffix##8)
__RF_BLOCKS(uint, ) __RF_BLOCKS(uint, _ui) __RF_BLOCKS(ushort, _us)
