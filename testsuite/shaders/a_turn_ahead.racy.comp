//xfail:NOT_ALL_VERIFIED
//--num-groups=1 --sub-group-size=32
// Odd lanes come to the barrier a turn later, and it does not order them.
#version 450
#extension GL_KHR_shader_subgroup_basic : require
layout(local_size_x = 64) in;
shared uint cells[64], seen[64];
void main() {
  uint me = gl_LocalInvocationIndex;
  for (uint turn = 0; ; turn++) {
    if (turn < me % 2) continue;
    cells[me] = turn; //~ race
    subgroupBarrier();
    seen[me] = cells[me ^ 1]; //~ race
    if (gl_NumWorkGroups.x < 9) break;
  }
}
