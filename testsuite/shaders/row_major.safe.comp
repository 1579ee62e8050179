//pass
//--num-groups=1
// A column of a column-major matrix is four words in a row.
#version 450
layout(local_size_x = 4) in;
layout(binding = 0, column_major) buffer Matrix { mat4 matrix; };
layout(binding = 0) buffer Words { float words[]; };
void main() {
  uint i = gl_LocalInvocationIndex;
  matrix[i] = vec4(1);
  words[4 * i + 1] = 0;
}
