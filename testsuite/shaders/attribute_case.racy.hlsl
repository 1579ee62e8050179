//xfail:unsupported //~ unsupported
//--num-groups=2
// glslc would take the group to be one thread.
RWStructuredBuffer<uint> cells;
[NumThreads(64, 1, 1)]
void Clear(uint3 id : SV_DispatchThreadID, uint3 group : SV_GroupID) {
  cells[group.x] = 0;
}
