//pass
//--num-groups=2
// A value that the whole workgroup shares is its own broadcast.
#version 450
#extension GL_KHR_shader_subgroup_ballot : require
layout(local_size_x = 64) in;
layout(binding = 0) buffer Cells { uint cells[]; };
void main() {
  uint group = gl_WorkGroupID.x, me = gl_LocalInvocationIndex;
  cells[subgroupBroadcastFirst(group) * 64 + me] = me;
}
