//xfail:input
// No thread at all satisfies the precondition, which would prove anything.

procedure {:barrier} BARRIER();
type {:thread_id} ThreadId = int;
const N: int;
var A: [int]int;
axiom N == 0;

procedure {:kernel} single_thread(tid: ThreadId) //~ input
  requires 0 <= tid && tid < N;
  modifies A;
{
  A[0] := tid;
}
