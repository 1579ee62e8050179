//xfail:race
// A shift by the whole width gives zero.

procedure {:barrier} BARRIER();
type {:thread_id} ThreadId = bv32;
const N: bv32;
var A: [bv32]bv32;
function {:bvbuiltin "bvshl"} SHL(bv32, bv32): bv32;
function {:bvbuiltin "bvult"} ULT(bv32, bv32): bool;
axiom N == 16bv32;

procedure {:kernel} oversized_shift(tid: ThreadId)
  requires ULT(tid, N);
  modifies A;
{
  A[SHL(tid, 32bv32)] := tid; //~ race
}
