//pass
//--num-groups=2 --sub-group-size=32
// The option says which invocations share a subgroup.
#version 450
#extension GL_KHR_shader_subgroup_basic : require
layout(local_size_x = 64) in;
layout(binding = 0) buffer Results { uint results[]; };
shared uint slots[64];
void main() {
  uint me = gl_LocalInvocationIndex;
  slots[me] = me;
  subgroupBarrier();
  results[gl_GlobalInvocationID.x] = slots[me ^ 1];
}
