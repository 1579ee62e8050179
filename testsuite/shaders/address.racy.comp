//xfail:race
//--num-groups=2
// Neighbours meet in the buffer at one address.
#version 450
#extension GL_EXT_buffer_reference : require
layout(local_size_x = 64) in;
layout(buffer_reference) buffer Words { uint at[]; };
layout(push_constant) uniform Pointers { Words source; Words target; } p;
void main() {
  uint i = gl_GlobalInvocationID.x;
  p.target.at[i] = p.target.at[i + 1]; //~ race
}
