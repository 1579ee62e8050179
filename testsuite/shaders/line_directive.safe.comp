//pass
//--num-groups=2
// A #line changes nothing.
#version 450
layout(local_size_x = 64) in;
shared uint cells[64];
#line 100
void main() {
  cells[gl_LocalInvocationIndex] = gl_LocalInvocationIndex;
}
