//xfail:needs-precondition
//--num-groups=1
// The host may pass several rows, whose ids the shader ignores.
#version 450
layout(local_size_x = 64, local_size_y_id = 0) in;
shared uint cells[64];
void main() {
  cells[gl_LocalInvocationID.x] = 1; //~ needs-precondition
}
