//xfail:unsupported
//--num-groups=2
// Atomics that overlap only in part can race.
#version 450
#extension GL_ARB_gpu_shader_int64 : require
#extension GL_EXT_shader_atomic_int64 : require
layout(local_size_x = 64) in;
layout(binding = 0) buffer Words { uint words[]; };
layout(binding = 0) buffer Others { uint64_t others[]; };
void main() {
  atomicAdd(words[1], 1);
  atomicAdd(others[0], 1); //~ unsupported
}
