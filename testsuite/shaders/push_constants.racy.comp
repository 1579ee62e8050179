//xfail:race
//--num-groups=2 --requires=p.pitch[1]==64
// The precondition speaks of another element.
#version 450
layout(local_size_x = 64) in;
layout(push_constant) uniform Sizes { uint pitch[2]; } p;
layout(binding = 0) buffer Cells { uint cells[]; };
void main() {
  cells[gl_WorkGroupID.x * p.pitch[0] + gl_LocalInvocationID.x] = gl_WorkGroupID.x; //~ race
}
