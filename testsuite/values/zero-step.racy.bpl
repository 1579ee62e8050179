//xfail:race
// The step may be zero.

procedure {:barrier} BARRIER();
type {:thread_id} ThreadId = int;
const N: int;
var A: [int]int;
const STEP: int;
axiom STEP >= 0;

procedure {:kernel} zero_step(tid: ThreadId)
  requires 0 <= tid && tid < N;
  modifies A;
{
  var i, slot: int;
  i, slot := 0, 0;
  while (i < N) {
    if (i == tid) {
      A[slot] := tid; //~ race
    }
    i, slot := i + 1, slot + STEP;
  }
}
