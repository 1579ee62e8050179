//pass
//--num-groups=2 --requires=BLOCK==64
// The constant and the size of the workgroup have one number.
#version 450
layout(local_size_x_id = 0) in;
layout(constant_id = 0) const uint BLOCK = 64;
layout(binding = 0) buffer Cells { uint cells[]; };
void main() {
  cells[gl_WorkGroupID.x * BLOCK + gl_LocalInvocationID.x] = gl_WorkGroupID.x;
}
