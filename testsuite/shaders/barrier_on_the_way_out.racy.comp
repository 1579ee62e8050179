//xfail:barrier-divergence
//--num-groups=2
// Invocations reach the barrier in different iterations, and then leave the loop.
#version 450
layout(local_size_x = 64) in;
void main() {
  for (uint turn = 0; turn < 2; turn++) {
    if (turn == gl_LocalInvocationIndex % 2) {
      barrier(); //~ barrier-divergence
      break;
    }
  }
}
