//xfail:race
//--num-groups=2
// Two variables with one binding are one buffer.
[[vk::binding(3)]] RWStructuredBuffer<uint> cells;
[[vk::binding(3)]] StructuredBuffer<uint> first;
[numthreads(64, 1, 1)]
void Shift(uint3 id : SV_DispatchThreadID) {
  cells[id.x] = first[id.x + 1]; //~ race
}
