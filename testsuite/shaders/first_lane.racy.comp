//xfail:NOT_ALL_VERIFIED
//--num-groups=2
// Every lane gets the first lane's id.
#version 450
#extension GL_KHR_shader_subgroup_ballot : require
layout(local_size_x = 64) in;
layout(binding = 0) buffer Cells { uint cells[]; };
void main() {
  uint group = gl_WorkGroupID.x, me = gl_LocalInvocationIndex;
  cells[group * 64 + subgroupBroadcastFirst(me)] = me; //~ race
}
