//xfail:race
//--num-groups=2
// A plain parameter is a copy.
#version 450
layout(local_size_x = 64) in;
layout(binding = 0) buffer Cells { uint cells[]; };
void advance(uint at, uint by) {
  switch (by % 2) {
    case 0: at += by; return;
    default: at = by + at;
  }
}
void main() {
  uint at = 7;
  advance(at, gl_GlobalInvocationID.x);
  cells[at] = gl_GlobalInvocationID.x; //~ race
}
