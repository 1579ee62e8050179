//pass
//--num-groups=2
// Each address has a buffer of its own.
#version 450
#extension GL_EXT_buffer_reference : require
layout(local_size_x = 64) in;
layout(buffer_reference) buffer Words { uint at[]; };
layout(push_constant) uniform Pointers { Words source; Words target; } p;
void main() {
  uint i = gl_GlobalInvocationID.x;
  p.target.at[i] = p.source.at[i + 1];
}
