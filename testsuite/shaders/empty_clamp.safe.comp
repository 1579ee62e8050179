//pass
//--num-groups=1 --requires=p.last==63
// The range holds every id.
#version 450
layout(local_size_x = 64) in;
layout(push_constant) uniform Sizes { int last; } p;
shared int cells[128];
void main() {
  int me = int(gl_LocalInvocationIndex);
  cells[me + clamp(0, 0, p.last)] = me;
}
