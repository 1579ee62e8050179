//xfail:NOT_ALL_VERIFIED
//--num-groups=1
// A mediump number need not keep more than 16 bits.
#version 450
layout(local_size_x = 64) in;
layout(binding = 0) buffer Cells { uint cells[]; };
void main() {
  mediump uint at = gl_LocalInvocationIndex << 16;
  cells[at] = gl_LocalInvocationIndex; //~ race
}
