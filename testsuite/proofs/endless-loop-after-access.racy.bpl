//xfail:race
// The write comes before a loop that never ends.

procedure {:barrier} BARRIER();
type {:thread_id} ThreadId = int;
const N: int;
var A: [int]int;

procedure {:kernel} endless_loop_after_access(tid: ThreadId)
  requires 0 <= tid && tid < N;
  modifies A;
{
  A[0] := tid; //~ race
  while (true) {
  }
}
