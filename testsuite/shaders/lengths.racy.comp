//xfail:race
//--num-groups=1
// Two bindings may have different sizes.
#version 450
layout(local_size_x = 64) in;
layout(binding = 0) buffer Words { uint words[]; };
layout(binding = 1) buffer Pairs { uvec2 pairs[]; };
shared uint slot;
void main() {
  if (words.length() / 2 != pairs.length()) slot = gl_LocalInvocationIndex; //~ race
}
