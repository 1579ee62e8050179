//xfail:race
//--num-groups=2
// Both workgroups use one buffer of the array.
#version 450
layout(local_size_x = 64) in;
layout(binding = 0) buffer Cells { uint cells[]; } buffers[2];
void main() {
  buffers[gl_WorkGroupID.x / 2].cells[gl_LocalInvocationIndex] = gl_WorkGroupID.x; //~ race
}
