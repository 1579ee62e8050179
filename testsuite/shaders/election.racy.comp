//xfail:NOT_ALL_VERIFIED
//--num-groups=2
// Each side of the branch elects a lane, and both write one cell.
#version 450
#extension GL_KHR_shader_subgroup_basic : require
layout(local_size_x = 64) in;
shared uint slots[2][64];
void main() {
  if (gl_LocalInvocationIndex % 2 == 0) {
    if (subgroupElect()) slots[0][gl_SubgroupID] = 1; //~ race
  } else {
    if (subgroupElect()) slots[0][gl_SubgroupID] = 2; //~ race
  }
}
