//xfail:NOT_ALL_VERIFIED
//--num-groups=2
// In Vulkan's memory model, a release with no acquire orders nothing.
#version 450
#pragma use_vulkan_memory_model
#extension GL_KHR_memory_scope_semantics : require
layout(local_size_x = 64) in;
layout(binding = 0) workgroupcoherent buffer Cells { uint cells[]; };
layout(binding = 1) buffer Results { uint results[]; };
void main() {
  uint i = gl_GlobalInvocationID.x;
  cells[i] = i; //~ race
  controlBarrier(gl_ScopeWorkgroup, gl_ScopeWorkgroup, gl_StorageSemanticsBuffer, gl_SemanticsRelease);
  results[i] = cells[i ^ 1]; //~ race
}
