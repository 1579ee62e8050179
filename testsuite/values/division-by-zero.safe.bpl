//pass
// The divisor is 1.

procedure {:barrier} BARRIER();
type {:thread_id} ThreadId = bv32;
const N: bv32;
var A: [bv32]bv32;
function {:bvbuiltin "bvudiv"} UDIV(bv32, bv32): bv32;
function {:bvbuiltin "bvult"} ULT(bv32, bv32): bool;
const M: bv32;
axiom M == 1bv32;

procedure {:kernel} division_by_zero(tid: ThreadId)
  requires ULT(tid, N);
  modifies A;
{
  A[UDIV(tid, M)] := tid;
}
