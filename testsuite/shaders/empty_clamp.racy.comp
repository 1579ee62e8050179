//xfail:NOT_ALL_VERIFIED
//--num-groups=1 --requires=p.last==-1
// A clamp to an empty range may give anything.
#version 450
layout(local_size_x = 64) in;
layout(push_constant) uniform Sizes { int last; } p;
shared int cells[128];
void main() {
  int me = int(gl_LocalInvocationIndex);
  cells[me + clamp(me, 0, p.last)] = me; //~ race
}
