//xfail:race
//--num-groups=2
// A store of three components covers the third word.
#version 450
layout(local_size_x = 64) in;
layout(binding = 0) buffer Points { uvec3 points[]; };
layout(binding = 0) buffer Words { uint words[]; };
void main() {
  uint i = gl_GlobalInvocationID.x;
  points[i] = uvec3(i); //~ race
  words[4 * (i ^ 1) + 2] = 0; //~ race
}
