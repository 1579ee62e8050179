//pass
//--num-groups=1 --sub-group-size=32
// All lanes skip the same turn, so the barrier orders them.
#version 450
#extension GL_KHR_shader_subgroup_basic : require
layout(local_size_x = 64) in;
shared uint cells[64], seen[64];
void main() {
  uint me = gl_LocalInvocationIndex;
  for (uint turn = 0; ; turn++) {
    if (turn < gl_WorkGroupID.x % 2) continue;
    cells[me] = turn;
    subgroupBarrier();
    seen[me] = cells[me ^ 1];
    if (gl_NumWorkGroups.x < 9) break;
  }
}
