//pass
//--num-groups=2
// A device barrier orders a buffer within a thread group.
RWStructuredBuffer<uint> cells : register(u0);
StructuredBuffer<uint> first : register(t0);
RWByteAddressBuffer results : register(u1);
[numthreads(64, 1, 1)]
void Exchange(uint3 id : SV_DispatchThreadID) {
  cells[id.x] = first[0];
  DeviceMemoryBarrierWithGroupSync();
  results.Store(4 * id.x, cells[id.x ^ 1]);
}
