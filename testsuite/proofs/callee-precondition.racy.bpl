//xfail:assertion
// Thread 0 breaks the helper's precondition.

procedure {:barrier} BARRIER();
type {:thread_id} ThreadId = int;
const N: int;
var A: [int]int;

procedure mark(slot: int)
  requires slot > 0; //~ assertion
  modifies A;
{
  A[slot] := 1;
}

procedure {:kernel} callee_precondition(tid: ThreadId)
  requires 0 <= tid && tid < N;
  modifies A;
{
  call mark(tid);
}
