//xfail:race
//--num-groups=2
// A group barrier does not order a buffer.
RWStructuredBuffer<uint> cells : register(u0);
StructuredBuffer<uint> first : register(t0);
RWByteAddressBuffer results : register(u1);
[numthreads(64, 1, 1)]
void Exchange(uint3 id : SV_DispatchThreadID) {
  cells[id.x] = first[0]; //~ race
  GroupMemoryBarrierWithGroupSync();
  results.Store(4 * id.x, cells[id.x ^ 1]); //~ race
}
