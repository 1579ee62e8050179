//xfail:race
// The index moves by N in one iteration and by 1 in the others, so it has no closed form.

procedure {:barrier} BARRIER();
type {:thread_id} ThreadId = int;
const N: int;
var A: [int]int;

procedure {:kernel} conditional_step(tid: ThreadId)
  requires 0 <= tid && tid < N;
  modifies A;
{
  var i, slot: int;
  i, slot := 0, tid;
  while (i < 4) {
    A[slot] := tid; //~ race
    if (i == 0) {
      slot := slot + N;
    } else {
      slot := slot + 1;
    }
    i := i + 1;
  }
}
