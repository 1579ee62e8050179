//pass
// One thread cannot race. That there is no second one is no contradiction.

procedure {:barrier} BARRIER();
type {:thread_id} ThreadId = int;
const N: int;
var A: [int]int;
axiom N == 1;

procedure {:kernel} single_thread(tid: ThreadId)
  requires 0 <= tid && tid < N;
  modifies A;
{
  A[0] := tid;
}
