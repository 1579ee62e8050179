//pass
//--num-groups=2 --requires=ready[0]==0
// Each invocation fences its write before the first one raises the flag.
#version 450
layout(local_size_x = 64) in;
layout(binding = 0) coherent buffer Data { uint data[]; };
layout(binding = 1) coherent buffer Ready { uint ready[]; };
shared uint seen;
void main() {
  uint me = gl_LocalInvocationIndex;
  if (gl_WorkGroupID.x == 0) {
    data[me] = me;
    memoryBarrier();
    barrier();
    if (me == 0) { memoryBarrier(); atomicExchange(ready[0], 1); }
  } else if (me == 0) {
    while (atomicAdd(ready[0], 0) == 0) {}
    memoryBarrier();
    seen = data[5];
  }
}
