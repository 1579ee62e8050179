// The types and macros that OpenCL C predefines. Clang declares the built-in functions itself, and
// includes a header of this name for the rest. A test holds this one to an installed clang's.
#pragma once

// These switch on groups of clang's built-in functions.
#ifndef __opencl_c_generic_address_space
#define __opencl_c_named_address_space_builtins 1
#endif
#if defined(__opencl_c_subgroups) || defined(cl_khr_subgroups) || defined(cl_intel_subgroups)
#define __opencl_subgroup_builtins 1
#endif

#pragma OPENCL EXTENSION cl_khr_fp16 : enable
#pragma OPENCL EXTENSION cl_khr_fp64 : enable

typedef unsigned char uchar;
typedef unsigned short ushort;
typedef unsigned int uint, cl_mem_fence_flags;
typedef unsigned long ulong;
typedef __SIZE_TYPE__ size_t;
typedef __PTRDIFF_TYPE__ ptrdiff_t;
typedef __INTPTR_TYPE__ intptr_t;
typedef __UINTPTR_TYPE__ uintptr_t;

#define __RF_VECTOR(T, n) typedef T T##n __attribute__((ext_vector_type(n)));
#define __RF_VECTORS(T) \
  __RF_VECTOR(T, 2) __RF_VECTOR(T, 3) __RF_VECTOR(T, 4) __RF_VECTOR(T, 8) __RF_VECTOR(T, 16)
__RF_VECTORS(char) __RF_VECTORS(uchar) __RF_VECTORS(short) __RF_VECTORS(ushort)
__RF_VECTORS(int) __RF_VECTORS(uint) __RF_VECTORS(long) __RF_VECTORS(ulong)
__RF_VECTORS(half) __RF_VECTORS(float) __RF_VECTORS(double)
#undef __RF_VECTORS
#undef __RF_VECTOR

int printf(__constant const char *, ...);

#define NULL ((void *)0)
#define __half half
#define kernel_exec(size, T) __kernel_exec(size, T)
#define __kernel_exec(size, T) \
  __kernel __attribute__((work_group_size_hint(size, 1, 1), vec_type_hint(T)))

#define CLK_LOCAL_MEM_FENCE 1
#define CLK_GLOBAL_MEM_FENCE 2

// Limits.
#define CHAR_BIT 8
#define CHAR_MIN SCHAR_MIN
#define CHAR_MAX SCHAR_MAX
#define SCHAR_MIN (-128)
#define SCHAR_MAX 127
#define UCHAR_MAX 255
#define SHRT_MIN (-32768)
#define SHRT_MAX 32767
#define USHRT_MAX 65535
#define INT_MIN (-INT_MAX - 1)
#define INT_MAX 2147483647
#define UINT_MAX 4294967295U
#define LONG_MIN (-LONG_MAX - 1)
#define LONG_MAX 9223372036854775807L
#define ULONG_MAX 18446744073709551615UL
#define HALF_RADIX 2
#define HALF_DIG 3
#define HALF_MANT_DIG 11
#define HALF_MIN_EXP (-13)
#define HALF_MAX_EXP 16
#define HALF_MIN_10_EXP (-4)
#define HALF_MAX_10_EXP 4
#define HALF_MIN 0x1p-14h
#define HALF_MAX 0x1.ffcp15h
#define HALF_EPSILON 0x1p-10h
#define FLT_RADIX 2
#define FLT_DIG 6
#define FLT_MANT_DIG 24
#define FLT_MIN_EXP (-125)
#define FLT_MAX_EXP 128
#define FLT_MIN_10_EXP (-37)
#define FLT_MAX_10_EXP 38
#define FLT_MIN 0x1p-126f
#define FLT_MAX 0x1.fffffep127f
#define FLT_EPSILON 0x1p-23f
#define DBL_RADIX 2
#define DBL_DIG 15
#define DBL_MANT_DIG 53
#define DBL_MIN_EXP (-1021)
#define DBL_MAX_EXP 1024
#define DBL_MIN_10_EXP (-307)
#define DBL_MAX_10_EXP 308
#define DBL_MIN 0x1p-1022
#define DBL_MAX 0x1.fffffffffffffp1023
#define DBL_EPSILON 0x1p-52
#define MAXFLOAT FLT_MAX
#define HUGE_VAL __builtin_huge_val()
#define HUGE_VALF __builtin_huge_valf()
#define INFINITY __builtin_inff()
#define NAN as_float(INT_MAX)
#define FP_ILOGB0 INT_MIN
#define FP_ILOGBNAN INT_MAX

// Mathematical constants.
#define M_E 2.71828182845904523536
#define M_LOG2E 1.44269504088896340736
#define M_LOG10E 0.43429448190325182765
#define M_LN2 0.69314718055994530942
#define M_LN10 2.30258509299404568402
#define M_PI 3.14159265358979323846
#define M_PI_2 1.57079632679489661923
#define M_PI_4 0.78539816339744830962
#define M_1_PI 0.31830988618379067154
#define M_2_PI 0.63661977236758134308
#define M_2_SQRTPI 1.12837916709551257390
#define M_SQRT2 1.41421356237309504880
#define M_SQRT1_2 0.70710678118654752440
#define M_E_F 2.718281828459f
#define M_LOG2E_F 1.442695040889f
#define M_LOG10E_F 0.434294481903f
#define M_LN2_F 0.693147180560f
#define M_LN10_F 2.302585092994f
#define M_PI_F 3.141592653590f
#define M_PI_2_F 1.570796326795f
#define M_PI_4_F 0.785398163397f
#define M_1_PI_F 0.318309886184f
#define M_2_PI_F 0.636619772368f
#define M_2_SQRTPI_F 1.128379167096f
#define M_SQRT2_F 1.414213562373f
#define M_SQRT1_2_F 0.707106781187f
#define M_E_H 2.71828183h
#define M_LOG2E_H 1.44269504h
#define M_LOG10E_H 0.43429448h
#define M_LN2_H 0.69314718h
#define M_LN10_H 2.30258509h
#define M_PI_H 3.14159265h
#define M_PI_2_H 1.57079633h
#define M_PI_4_H 0.78539816h
#define M_1_PI_H 0.31830989h
#define M_2_PI_H 0.63661977h
#define M_2_SQRTPI_H 1.12837917h
#define M_SQRT2_H 1.41421356h
#define M_SQRT1_2_H 0.70710678h

// Samplers, with the values that SPIR gives them.
#define CLK_NORMALIZED_COORDS_FALSE 0
#define CLK_NORMALIZED_COORDS_TRUE 1
#define CLK_ADDRESS_NONE 0
#define CLK_ADDRESS_CLAMP_TO_EDGE 2
#define CLK_ADDRESS_CLAMP 4
#define CLK_ADDRESS_REPEAT 6
#define CLK_ADDRESS_MIRRORED_REPEAT 8
#define CLK_FILTER_NEAREST 16
#define CLK_FILTER_LINEAR 32

// The orders and types of an image's channels, with the values that the host's API gives them.
#define CLK_R 0x10B0
#define CLK_A 0x10B1
#define CLK_RG 0x10B2
#define CLK_RA 0x10B3
#define CLK_RGB 0x10B4
#define CLK_RGBA 0x10B5
#define CLK_BGRA 0x10B6
#define CLK_ARGB 0x10B7
#define CLK_INTENSITY 0x10B8
#define CLK_LUMINANCE 0x10B9
#define CLK_Rx 0x10BA
#define CLK_RGx 0x10BB
#define CLK_RGBx 0x10BC
#define CLK_DEPTH 0x10BD
#define CLK_DEPTH_STENCIL 0x10BE
#define CLK_SNORM_INT8 0x10D0
#define CLK_SNORM_INT16 0x10D1
#define CLK_UNORM_INT8 0x10D2
#define CLK_UNORM_INT16 0x10D3
#define CLK_UNORM_SHORT_565 0x10D4
#define CLK_UNORM_SHORT_555 0x10D5
#define CLK_UNORM_INT_101010 0x10D6
#define CLK_SIGNED_INT8 0x10D7
#define CLK_SIGNED_INT16 0x10D8
#define CLK_SIGNED_INT32 0x10D9
#define CLK_UNSIGNED_INT8 0x10DA
#define CLK_UNSIGNED_INT16 0x10DB
#define CLK_UNSIGNED_INT32 0x10DC
#define CLK_HALF_FLOAT 0x10DD
#define CLK_FLOAT 0x10DE
#define CLK_UNORM_INT24 0x10DF
#if __OPENCL_C_VERSION__ >= 200
#define CLK_sRGB 0x10BF
#define CLK_sRGBx 0x10C0
#define CLK_sRGBA 0x10C1
#define CLK_sBGRA 0x10C2
#define CLK_ABGR 0x10C3
#define CLK_UNORM_10X6_EXT 0x10E1
#define CLK_UNSIGNED_INT_RAW10_EXT 0x10E3
#define CLK_UNSIGNED_INT_RAW12_EXT 0x10E4
#define CLK_UNORM_INT_2_101010_EXT 0x10E5
#define CLK_UNSIGNED_INT10X6_EXT 0x10E6
#define CLK_UNSIGNED_INT12X4_EXT 0x10E7
#define CLK_UNSIGNED_INT14X2_EXT 0x10E8
#define CLK_UNORM_12X4_EXT 0x10E9
#define CLK_UNORM_14X2_EXT 0x10EA
#endif
#if __OPENCL_C_VERSION__ >= 300
#define CLK_UNORM_INT_101010_2 0x10E0
#endif

#if __OPENCL_C_VERSION__ >= 200
// Atomics.
#define CLK_IMAGE_MEM_FENCE 4
#define ATOMIC_FLAG_INIT 0
#define ATOMIC_VAR_INIT(value) (value)
typedef enum memory_order {
  memory_order_relaxed = __ATOMIC_RELAXED,
  memory_order_acquire = __ATOMIC_ACQUIRE,
  memory_order_release = __ATOMIC_RELEASE,
  memory_order_acq_rel = __ATOMIC_ACQ_REL,
  memory_order_seq_cst = __ATOMIC_SEQ_CST,
} memory_order;
typedef enum memory_scope {
  memory_scope_work_item = __OPENCL_MEMORY_SCOPE_WORK_ITEM,
  memory_scope_sub_group = __OPENCL_MEMORY_SCOPE_SUB_GROUP,
  memory_scope_work_group = __OPENCL_MEMORY_SCOPE_WORK_GROUP,
  memory_scope_device = __OPENCL_MEMORY_SCOPE_DEVICE,
  memory_scope_all_svm_devices = __OPENCL_MEMORY_SCOPE_ALL_SVM_DEVICES,
#if __OPENCL_C_VERSION__ >= 300
  memory_scope_all_devices = __OPENCL_MEMORY_SCOPE_ALL_SVM_DEVICES,
#endif
} memory_scope;

// Pipes, and kernels that enqueue kernels.
typedef int kernel_enqueue_flags_t, clk_profiling_info;
typedef struct {
  uint workDimension;
  size_t globalWorkOffset[3], globalWorkSize[3], localWorkSize[3];
} ndrange_t;
#define CLK_NULL_RESERVE_ID __builtin_astype((void *)__SIZE_MAX__, reserve_id_t)
#define CLK_NULL_EVENT __builtin_astype(__SIZE_MAX__, clk_event_t)
#define CLK_NULL_QUEUE 0
#define MAX_WORK_DIM 3
#define CL_COMPLETE 0
#define CL_RUNNING 1
#define CL_SUBMITTED 2
#define CL_QUEUED 3
#define CLK_ENQUEUE_FLAGS_NO_WAIT 0
#define CLK_ENQUEUE_FLAGS_WAIT_KERNEL 1
#define CLK_ENQUEUE_FLAGS_WAIT_WORK_GROUP 2
#define CLK_PROFILING_COMMAND_EXEC_TIME 1
#define CLK_SUCCESS 0
#define CLK_OUT_OF_RESOURCES (-5)
#define CLK_INVALID_ARG_SIZE (-51)
#define CLK_INVALID_EVENT_WAIT_LIST (-57)
#define CLK_EVENT_ALLOCATION_FAILURE (-100)
#define CLK_ENQUEUE_FAILURE (-101)
#define CLK_INVALID_QUEUE (-102)
#define CLK_INVALID_NDRANGE (-160)
#define CLK_DEVICE_QUEUE_FULL (-161)
#endif

// Reinterpretation.
#define as_size_t(value) __builtin_astype((value), size_t)
#define as_ptrdiff_t(value) __builtin_astype((value), ptrdiff_t)
#define as_intptr_t(value) __builtin_astype((value), intptr_t)
#define as_uintptr_t(value) __builtin_astype((value), uintptr_t)
#define as_char(value) __builtin_astype((value), char)
#define as_char2(value) __builtin_astype((value), char2)
#define as_char3(value) __builtin_astype((value), char3)
#define as_char4(value) __builtin_astype((value), char4)
#define as_char8(value) __builtin_astype((value), char8)
#define as_char16(value) __builtin_astype((value), char16)
#define as_uchar(value) __builtin_astype((value), uchar)
#define as_uchar2(value) __builtin_astype((value), uchar2)
#define as_uchar3(value) __builtin_astype((value), uchar3)
#define as_uchar4(value) __builtin_astype((value), uchar4)
#define as_uchar8(value) __builtin_astype((value), uchar8)
#define as_uchar16(value) __builtin_astype((value), uchar16)
#define as_short(value) __builtin_astype((value), short)
#define as_short2(value) __builtin_astype((value), short2)
#define as_short3(value) __builtin_astype((value), short3)
#define as_short4(value) __builtin_astype((value), short4)
#define as_short8(value) __builtin_astype((value), short8)
#define as_short16(value) __builtin_astype((value), short16)
#define as_ushort(value) __builtin_astype((value), ushort)
#define as_ushort2(value) __builtin_astype((value), ushort2)
#define as_ushort3(value) __builtin_astype((value), ushort3)
#define as_ushort4(value) __builtin_astype((value), ushort4)
#define as_ushort8(value) __builtin_astype((value), ushort8)
#define as_ushort16(value) __builtin_astype((value), ushort16)
#define as_int(value) __builtin_astype((value), int)
#define as_int2(value) __builtin_astype((value), int2)
#define as_int3(value) __builtin_astype((value), int3)
#define as_int4(value) __builtin_astype((value), int4)
#define as_int8(value) __builtin_astype((value), int8)
#define as_int16(value) __builtin_astype((value), int16)
#define as_uint(value) __builtin_astype((value), uint)
#define as_uint2(value) __builtin_astype((value), uint2)
#define as_uint3(value) __builtin_astype((value), uint3)
#define as_uint4(value) __builtin_astype((value), uint4)
#define as_uint8(value) __builtin_astype((value), uint8)
#define as_uint16(value) __builtin_astype((value), uint16)
#define as_long(value) __builtin_astype((value), long)
#define as_long2(value) __builtin_astype((value), long2)
#define as_long3(value) __builtin_astype((value), long3)
#define as_long4(value) __builtin_astype((value), long4)
#define as_long8(value) __builtin_astype((value), long8)
#define as_long16(value) __builtin_astype((value), long16)
#define as_ulong(value) __builtin_astype((value), ulong)
#define as_ulong2(value) __builtin_astype((value), ulong2)
#define as_ulong3(value) __builtin_astype((value), ulong3)
#define as_ulong4(value) __builtin_astype((value), ulong4)
#define as_ulong8(value) __builtin_astype((value), ulong8)
#define as_ulong16(value) __builtin_astype((value), ulong16)
#define as_half(value) __builtin_astype((value), half)
#define as_half2(value) __builtin_astype((value), half2)
#define as_half3(value) __builtin_astype((value), half3)
#define as_half4(value) __builtin_astype((value), half4)
#define as_half8(value) __builtin_astype((value), half8)
#define as_half16(value) __builtin_astype((value), half16)
#define as_float(value) __builtin_astype((value), float)
#define as_float2(value) __builtin_astype((value), float2)
#define as_float3(value) __builtin_astype((value), float3)
#define as_float4(value) __builtin_astype((value), float4)
#define as_float8(value) __builtin_astype((value), float8)
#define as_float16(value) __builtin_astype((value), float16)
#define as_double(value) __builtin_astype((value), double)
#define as_double2(value) __builtin_astype((value), double2)
#define as_double3(value) __builtin_astype((value), double3)
#define as_double4(value) __builtin_astype((value), double4)
#define as_double8(value) __builtin_astype((value), double8)
#define as_double16(value) __builtin_astype((value), double16)

#pragma OPENCL EXTENSION all : disable
