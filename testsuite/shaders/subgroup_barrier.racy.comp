//xfail:race
//--num-groups=2
// Nothing orders the exchange within a subgroup.
#version 450
#extension GL_KHR_shader_subgroup_basic : require
layout(local_size_x = 64) in;
layout(binding = 0) buffer Results { uint results[]; };
shared uint slots[64];
void main() {
  if (subgroupElect()) slots[gl_SubgroupID] = gl_LocalInvocationIndex; //~ race
  results[gl_GlobalInvocationID.x] = slots[gl_SubgroupID]; //~ race
}
