//xfail:race
//--num-groups=2 --requires=BLOCK==64 --local-size=128
// The constant and the size of the workgroup have different numbers.
#version 450
layout(local_size_x_id = 0) in;
layout(constant_id = 1) const uint BLOCK = 64;
layout(binding = 0) buffer Cells { uint cells[]; };
void main() {
  cells[gl_WorkGroupID.x * BLOCK + gl_LocalInvocationID.x] = gl_WorkGroupID.x; //~ race
}
