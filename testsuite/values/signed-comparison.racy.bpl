//xfail:race
// As a signed number, tid - 2 is below 1 in three threads.

procedure {:barrier} BARRIER();
type {:thread_id} ThreadId = bv32;
const N: bv32;
var A: [bv32]bv32;
function {:bvbuiltin "bvsub"} SUB(bv32, bv32): bv32;
function {:bvbuiltin "bvult"} ULT(bv32, bv32): bool;
function {:bvbuiltin "bvslt"} SLT(bv32, bv32): bool;
axiom N == 8bv32;

procedure {:kernel} signed_comparison(tid: ThreadId)
  requires ULT(tid, N);
  modifies A;
{
  if (SLT(SUB(tid, 2bv32), 1bv32)) {
    A[0bv32] := tid; //~ race
  }
}
