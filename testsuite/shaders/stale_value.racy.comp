//xfail:race
//--num-groups=2
// From the second iteration on, the index is the one that the first left.
#version 450
layout(local_size_x = 64) in;
layout(binding = 0) buffer Cells { uint cells[]; };
void main() {
  uint at = gl_GlobalInvocationID.x;
  for (uint turn = 0; turn < 2; turn++) {
    cells[at] = turn; //~ race
    at = 0;
  }
}
