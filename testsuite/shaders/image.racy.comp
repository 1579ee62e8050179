//xfail:race
//--num-groups=[2,2]
// A buffer barrier does not order an image.
#version 450
layout(local_size_x = 8, local_size_y = 8) in;
layout(binding = 0, r32f) uniform coherent image2D canvas;
layout(binding = 1, r32f) uniform writeonly image2D result;
void main() {
  ivec2 at = ivec2(gl_GlobalInvocationID.xy);
  imageStore(canvas, at, vec4(1)); //~ race
  memoryBarrierBuffer();
  barrier();
  imageStore(result, at, imageLoad(canvas, at ^ 1)); //~ race
}
