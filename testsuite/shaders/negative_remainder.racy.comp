//xfail:NOT_ALL_VERIFIED
//--num-groups=1
// The remainder of a negative number is not defined.
#version 450
layout(local_size_x = 64) in;
shared int ring[64];
void main() {
  int me = int(gl_LocalInvocationIndex);
  ring[(me - 1) % 64] = me; //~ race
}
