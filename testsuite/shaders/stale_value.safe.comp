//pass
//--num-groups=2
// The index is set in each iteration.
#version 450
layout(local_size_x = 64) in;
layout(binding = 0) buffer Cells { uint cells[]; };
void main() {
  uint at = gl_GlobalInvocationID.x;
  for (uint turn = 0; turn < 2; turn++) {
    at = gl_GlobalInvocationID.x;
    cells[at] = turn;
    at = 0;
  }
}
