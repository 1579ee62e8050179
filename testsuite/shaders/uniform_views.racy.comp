//xfail:race
//--num-groups=1
// Blocks with different bindings may hold different values.
#version 450
layout(local_size_x = 64) in;
layout(binding = 0) buffer Cells { uint cells[]; };
layout(binding = 1) uniform First { uint count; } first;
layout(binding = 2) uniform Second { uint count; } second;
void main() {
  if (first.count != second.count) cells[0] = gl_LocalInvocationIndex; //~ race
}
