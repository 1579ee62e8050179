//xfail:race
//--num-groups=2
// The memory barrier comes before the write.
#version 450
layout(local_size_x = 64) in;
layout(binding = 0) coherent buffer Cells { uint cells[]; };
layout(binding = 1) buffer Results { uint results[]; };
void main() {
  if (gl_LocalInvocationIndex == 0) {
    memoryBarrierBuffer();
    cells[gl_WorkGroupID.x] = 1; //~ race
  }
  barrier();
  results[gl_GlobalInvocationID.x] = cells[gl_WorkGroupID.x]; //~ race
}
