//xfail:assertion
//--local_size=2 --num_groups=1

// The values that the OpenCL C specification gives its integer and vector functions.
__kernel void values(void) {
  __assert(min(-1, 1) == -1 && min(~0u, 1u) == 1 && abs(-5) == 5 && abs_diff(-2, 3) == 5);
  __assert(add_sat((char)100, (char)100) == 127 && sub_sat(1u, 2u) == 0 && mad_sat(1 << 30, 4, 0) == INT_MAX);
  __assert(hadd(~0u, ~0u) == ~0u && rhadd(1, 2) == 2 && hadd(-1, -2) == -2);
  __assert(mul_hi(1u << 31, 6u) == 3 && mul_hi(-1, 1) == -1 && mad_hi(1u << 31, 2u, 4u) == 5);
  __assert(clz(1u) == 31 && clz((ushort)0) == 16 && popcount(0xf1) == 5 && rotate(0x80000001u, 33u) == 3);
  __assert(upsample((uchar)1, (uchar)2) == 0x102 && bitselect(0xf0, 0x0f, 0x3c) == 0xcc);
  __assert(convert_uchar_sat(-3) == 0 && convert_char_sat(300u) == 127 && convert_long(-1) == -1L);
  int4 v = (int4)(1, 2, 3, 4);
  v.wx = v.yz;
  __assert(all(v == (int4)(3, 2, 3, 2)) && !any(v) && select(1, 2, 4) == 2);
  __assert(select(v, -v, (int4)(4, -1, 0, 0)).x == 3 && shuffle(v, (uint2)(5, 0)).x == 2);
  __assert(as_uchar4(0x01020304).x == 1 && get_local_size(3) == 1 && get_global_id(7) == 0); //~ assertion
}
