//xfail:race
//--num-groups=2 --requires=ready[0]==0
// The data is coherent only within a workgroup.
#version 450
#pragma use_vulkan_memory_model
#extension GL_KHR_memory_scope_semantics : require
layout(local_size_x = 1) in;
layout(binding = 0) workgroupcoherent buffer Data { uint data[]; };
layout(binding = 1) buffer Ready { uint ready[]; };
void main() {
  if (gl_WorkGroupID.x == 0) {
    data[0] = 42; //~ race
    atomicStore(ready[0], 1u, gl_ScopeDevice, gl_StorageSemanticsBuffer, gl_SemanticsRelease);
  } else {
    while (atomicLoad(ready[0], gl_ScopeDevice, gl_StorageSemanticsBuffer, gl_SemanticsAcquire) == 0) {}
    data[1] = data[0]; //~ race
  }
}
