//xfail:race
// An unsigned division by zero gives all ones, in every thread.

procedure {:barrier} BARRIER();
type {:thread_id} ThreadId = bv32;
const N: bv32;
var A: [bv32]bv32;
function {:bvbuiltin "bvudiv"} UDIV(bv32, bv32): bv32;
function {:bvbuiltin "bvult"} ULT(bv32, bv32): bool;
const M: bv32;
axiom ULT(M, 2bv32);

procedure {:kernel} division_by_zero(tid: ThreadId)
  requires ULT(tid, N);
  modifies A;
{
  A[UDIV(tid, M)] := tid; //~ race
}
