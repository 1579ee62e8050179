//pass
// With four threads no bit of the id is shifted out.

procedure {:barrier} BARRIER();
type {:thread_id} ThreadId = bv32;
const N: bv32;
var A: [bv32]bv32;
function {:bvbuiltin "bvshl"} SHL(bv32, bv32): bv32;
function {:bvbuiltin "bvult"} ULT(bv32, bv32): bool;
axiom N == 4bv32;

procedure {:kernel} shift_wraps(tid: ThreadId)
  requires ULT(tid, N);
  modifies A;
{
  A[SHL(tid, 30bv32)] := tid;
}
