//pass
//--num-groups=1
// The remainder of a number that is not negative is defined.
#version 450
layout(local_size_x = 64) in;
shared int ring[64];
void main() {
  int me = int(gl_LocalInvocationIndex);
  ring[(me + 63) % 64] = me;
}
