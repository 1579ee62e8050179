//pass
//--num-groups=2
// The buffer is coherent, so the memory barriers order it.
#version 450
layout(local_size_x = 64) in;
layout(binding = 0) coherent buffer Cells { uint cells[]; };
layout(binding = 1) buffer Results { uint results[]; };
void main() {
  uint i = gl_GlobalInvocationID.x;
  cells[i] = i;
  memoryBarrierBuffer(); barrier(); memoryBarrierBuffer();
  results[i] = cells[i ^ 1];
}
