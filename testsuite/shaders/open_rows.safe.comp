//pass
//--num-groups=1 --local-size=[64,1]
// The host passes one row.
#version 450
layout(local_size_x = 64, local_size_y_id = 0) in;
shared uint cells[64];
void main() {
  cells[gl_LocalInvocationID.x] = 1;
}
