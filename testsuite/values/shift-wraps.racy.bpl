//xfail:race
// Threads 0 and 4 get the same index, since the shift drops the high bits.

procedure {:barrier} BARRIER();
type {:thread_id} ThreadId = bv32;
const N: bv32;
var A: [bv32]bv32;
function {:bvbuiltin "bvshl"} SHL(bv32, bv32): bv32;
function {:bvbuiltin "bvult"} ULT(bv32, bv32): bool;
axiom N == 8bv32;

procedure {:kernel} shift_wraps(tid: ThreadId)
  requires ULT(tid, N);
  modifies A;
{
  A[SHL(tid, 30bv32)] := tid; //~ race
}
