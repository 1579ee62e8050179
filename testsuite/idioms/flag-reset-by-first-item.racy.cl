//xfail:race
//
// The barrier holds one group only, so item 0 may clear the flag after an item of another group has raised it.
typedef struct { ulong word[8]; } digest;
kernel void any_match(constant ulong *wanted, global const digest *computed, global uint *hit) {
  const uint id = get_global_id(0);
  if (id == 0) *hit = 0; //~ race
  barrier(CLK_GLOBAL_MEM_FENCE);
  if (computed[id].word[3] == wanted[3]) *hit = 1; //~ race
}
