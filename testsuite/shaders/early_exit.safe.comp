//pass
//--num-groups=1 --allow-early-exit
// The invocation that leaves has fenced its write.
#version 450
layout(local_size_x = 64) in;
layout(binding = 0) coherent buffer Cells { uint cells[]; };
shared uint seen[64];
void main() {
  if (gl_LocalInvocationIndex == 0) {
    cells[0] = 1;
    memoryBarrierBuffer();
    return;
  }
  memoryBarrierBuffer(); barrier();
  seen[gl_LocalInvocationIndex] = cells[0];
}
