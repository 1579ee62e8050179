//xfail:race
//--num-groups=2
// Two views of one binding touch the same bytes in different invocations.
#version 450
layout(local_size_x = 64) in;
layout(binding = 0) buffer Words { uint words[]; };
layout(binding = 0) buffer Quads { uvec4 quads[]; };
void main() {
  uint i = gl_GlobalInvocationID.x;
  quads[i] = uvec4(i); //~ race
  words[4 * i + 4] = 0; //~ race
}
