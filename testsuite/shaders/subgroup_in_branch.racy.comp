//xfail:NOT_ALL_VERIFIED
//--num-groups=2 --sub-group-size=32
// Half of a subgroup misses the barrier.
#version 450
#extension GL_KHR_shader_subgroup_basic : require
layout(local_size_x = 64) in;
layout(binding = 0) buffer Results { uint results[]; };
shared uint slots[64];
void main() {
  uint me = gl_LocalInvocationIndex;
  slots[me] = me; //~ race
  if (me < 16) {
    subgroupBarrier();
    results[gl_GlobalInvocationID.x] = slots[me ^ 16]; //~ race
  }
}
