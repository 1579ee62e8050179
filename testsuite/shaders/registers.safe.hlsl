//pass
//--num-groups=2
// Registers of different kinds are different buffers.
RWStructuredBuffer<uint> cells : register(u0);
StructuredBuffer<uint> first : register(t0);
[numthreads(64, 1, 1)]
void Shift(uint3 id : SV_DispatchThreadID) {
  cells[id.x] = first[id.x + 1];
}
