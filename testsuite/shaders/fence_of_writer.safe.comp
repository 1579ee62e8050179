//pass
//--num-groups=2
// Only the invocation that writes needs the memory barrier.
#version 450
layout(local_size_x = 64) in;
layout(binding = 0) coherent buffer Cells { uint cells[]; };
layout(binding = 1) buffer Results { uint results[]; };
void main() {
  if (gl_LocalInvocationIndex == 0) {
    cells[gl_WorkGroupID.x] = 1;
    memoryBarrierBuffer();
  }
  barrier();
  results[gl_GlobalInvocationID.x] = cells[gl_WorkGroupID.x];
}
