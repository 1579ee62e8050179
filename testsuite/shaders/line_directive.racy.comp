//xfail:race
//--num-groups=2
// The finding is on the real line.
#version 450
layout(local_size_x = 64) in;
shared uint cells[64];
#line 100
void main() {
  cells[gl_LocalInvocationIndex / 2] = gl_LocalInvocationIndex; //~ race
}
