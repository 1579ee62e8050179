//pass
//--num-groups=1
// Two views of one binding have one size.
#version 450
layout(local_size_x = 64) in;
layout(binding = 0) buffer Words { uint words[]; };
layout(binding = 0) buffer Pairs { uvec2 pairs[]; };
shared uint slot;
void main() {
  if (words.length() / 2 != pairs.length()) slot = gl_LocalInvocationIndex;
}
