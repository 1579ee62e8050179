//xfail:race
//--num-groups=1
// A column of a row-major matrix has a word in each row.
#version 450
layout(local_size_x = 4) in;
layout(binding = 0, row_major) buffer Matrix { mat4 matrix; };
layout(binding = 0) buffer Words { float words[]; };
void main() {
  uint i = gl_LocalInvocationIndex;
  matrix[i] = vec4(1); //~ race
  words[4 * i + 1] = 0; //~ race
}
