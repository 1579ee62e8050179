//pass
//--num-groups=2
// Each workgroup has a buffer of its own.
#version 450
layout(local_size_x = 64) in;
layout(binding = 0) buffer Cells { uint cells[]; } buffers[2];
void main() {
  buffers[gl_WorkGroupID.x].cells[gl_LocalInvocationIndex] = gl_WorkGroupID.x;
}
