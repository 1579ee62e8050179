//pass
//--num-groups=2
// The attribute is in lower case.
RWStructuredBuffer<uint> cells;
[numthreads(64, 1, 1)]
void Clear(uint3 id : SV_DispatchThreadID, uint3 group : SV_GroupID) {
  cells[id.x] = 0;
}
