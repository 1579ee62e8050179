//xfail:race
// The counter steps over the bound, wraps, and lands on the elements of other threads.

procedure {:barrier} BARRIER();
type {:thread_id} ThreadId = bv8;
const N: bv8;
var A: [bv8]bv8;
function {:bvbuiltin "bvadd"} ADD(bv8, bv8): bv8;
function {:bvbuiltin "bvult"} ULT(bv8, bv8): bool;
axiom N == 10bv8;

procedure {:kernel} counter_wraps(tid: ThreadId)
  requires ULT(tid, N);
  modifies A;
{
  var i: bv8;
  i := tid;
  while (ULT(i, 255bv8)) {
    A[i] := tid; //~ race
    i := ADD(i, N);
  }
}
