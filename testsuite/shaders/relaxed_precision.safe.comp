//pass
//--num-groups=1
// A mediump number keeps 16 bits.
#version 450
layout(local_size_x = 64) in;
layout(binding = 0) buffer Cells { uint cells[]; };
void main() {
  mediump uint at = gl_LocalInvocationIndex << 8;
  cells[at] = gl_LocalInvocationIndex;
}
