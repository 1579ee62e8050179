//xfail:race
//--num-groups=1
// A signed product wraps around.
#version 450
layout(local_size_x = 64) in;
layout(binding = 0) buffer Cells { uint cells[]; };
void main() {
  int me = int(gl_LocalInvocationIndex);
  cells[(me * (1 << 27)) >> 24 & 255] = me; //~ race
}
