//pass
//--num-groups=2
// All invocations leave the loop in one iteration.
#version 450
layout(local_size_x = 64) in;
void main() {
  for (uint turn = 0; turn < 2; turn++) {
    if (turn == gl_WorkGroupID.x % 2) {
      barrier();
      break;
    }
  }
}
