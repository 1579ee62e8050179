//pass
//--num-groups=2
// Lanes of one subgroup exchange values, whatever its size.
#version 450
#extension GL_KHR_shader_subgroup_basic : require
layout(local_size_x = 64) in;
layout(binding = 0) buffer Results { uint results[]; };
shared uint slots[64];
void main() {
  if (subgroupElect()) slots[gl_SubgroupID] = gl_LocalInvocationIndex;
  subgroupBarrier();
  results[gl_GlobalInvocationID.x] = slots[gl_SubgroupID];
}
