//xfail:race
//--num-groups=2
// No barrier orders a buffer that is not coherent.
#version 450
layout(local_size_x = 64) in;
layout(binding = 0) buffer Cells { uint cells[]; };
layout(binding = 1) buffer Results { uint results[]; };
void main() {
  uint i = gl_GlobalInvocationID.x;
  cells[i] = i; //~ race
  memoryBarrierBuffer(); barrier(); memoryBarrierBuffer();
  results[i] = cells[i ^ 1]; //~ race
}
