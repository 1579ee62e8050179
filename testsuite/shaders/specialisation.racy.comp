//xfail:race
//--num-groups=2
// The host need not pass the default.
#version 450
layout(local_size_x = 64) in;
layout(constant_id = 1) const uint STEP = 1;
layout(binding = 0) buffer Cells { uint cells[]; };
void main() {
  cells[gl_GlobalInvocationID.x * STEP] = gl_GlobalInvocationID.x; //~ race
}
